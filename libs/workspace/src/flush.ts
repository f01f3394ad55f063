import { execFile } from 'node:child_process';
import { open } from 'node:fs/promises';
import { promisify } from 'node:util';
import pMap from 'p-map';

/** Flushing a whole file system also waits for other programs' writes, so it pays only for many files. */
const MIN_FOR_FILE_SYSTEM = 100;
const PARALLEL_FLUSHES = 16;

/** Node has no syncfs(2). On other systems than Linux, `sync` may return before the disk has the data. */
const flushFileSystem = (path: string): Promise<boolean> =>
  promisify(execFile)('sync', ['-f', '--', path]).then(
    () => true,
    () => false,
  );

/** Returns once the disk has these files or folders, which lie on one file system. */
export async function flush(paths: string[]): Promise<void> {
  const together = process.platform === 'linux' && paths.length >= MIN_FOR_FILE_SYSTEM;
  if (together && (await flushFileSystem(paths[0] as string))) return;
  const flushOne = async (path: string) => {
    const file = await open(path);
    await file.sync().finally(() => file.close());
  };
  await pMap(paths, flushOne, { concurrency: PARALLEL_FLUSHES });
}
