import {
  closeSync,
  constants,
  existsSync,
  fsync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import {
  copyFile,
  mkdir,
  open,
  opendir,
  readFile,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';

import { messageOf, Problem } from '@convoke/contracts';
import pMap from 'p-map';
import { draftOf, isDraft, placesOf, RETIRED } from './blob-store-keys';
import type { BlobStore, ByteRange, StoredBlob } from './blob-store';
import { flush } from './flush';
import { freeingSpentChunks, freeSpentChunks } from './spent-chunks';

/** Small files are read and written several times faster without the thread pool. Other work gets a turn this often. */
const FILES_PER_TURN = 64;
const MAX_BLOCKING_BYTES = 256 * 1024;

const unlessMissing = <T>(work: Promise<T>): Promise<T | undefined> =>
  work.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return undefined;
  });

function renew(path: string): boolean {
  try {
    return existsSync(path) && (utimesSync(path, new Date(), new Date()), true);
  } catch {
    return false;
  }
}

async function writeSmall(path: string, bytes: Uint8Array): Promise<void> {
  const file = openSync(path, 'w');
  try {
    writeFileSync(file, bytes);
    await promisify(fsync)(file);
  } finally {
    closeSync(file);
  }
}

const readWhole = async (path: string) =>
  statSync(path).size > MAX_BLOCKING_BYTES ? readFile(path) : readFileSync(path);

export class FolderStore implements BlobStore {
  constructor(private readonly folder: string) {}

  /** Flushed and then renamed, so a key that exists is whole. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.folder, key);
    if (renew(path)) return;
    const draft = draftOf(path);
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if (bytes.length > MAX_BLOCKING_BYTES) await writeFile(draft, bytes, { flush: true });
      else await writeSmall(draft, bytes);
      renameSync(draft, path);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw this.unusable(error);
    }
  }

  /** All are written, flushed together, and only then renamed. */
  async putAll(blobs: AsyncIterable<[string, Uint8Array]>): Promise<void> {
    const suffix = draftOf('');
    const paths = new Set<string>();
    const folders = new Set<string>();
    let steps = 0;
    try {
      for await (const [key, bytes] of blobs) {
        if (++steps % FILES_PER_TURN === 0) await nextTurn();
        const path = join(this.folder, key);
        if (paths.has(path) || renew(path)) continue;
        if (!folders.has(dirname(path))) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        folders.add(dirname(path));
        paths.add(path);
        if (bytes.length > MAX_BLOCKING_BYTES) await writeFile(path + suffix, bytes);
        else writeFileSync(path + suffix, bytes);
      }
      await flush([...paths].map((path) => path + suffix));
      for (const path of paths) {
        if (++steps % FILES_PER_TURN === 0) await nextTurn();
        renameSync(path + suffix, path);
      }
      await flush([...folders]);
    } catch (error) {
      await pMap(paths, (path) => rm(path + suffix, { force: true }).catch(() => {}), { concurrency: 16 });
      throw error instanceof Problem ? error : this.unusable(error);
    }
  }

  async putStream(key: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    await this.putThroughDraft(key, async (draft) => {
      const file = await this.orUnusable(open(draft, 'w'));
      try {
        for await (const chunk of content) {
          await this.orUnusable(file.appendFile(chunk));
          freeSpentChunks(chunk);
        }
      } finally {
        await file.close();
      }
    });
  }

  async copy(from: string, to: string): Promise<void> {
    if (renew(join(this.folder, to))) return;
    await this.putThroughDraft(to, (draft) =>
      this.reading(from, (path) => copyFile(path, draft, constants.COPYFILE_FICLONE)),
    );
  }

  async move(from: string, to: string): Promise<void> {
    const target = join(this.folder, to);
    await this.orUnusable(mkdir(dirname(target), { recursive: true, mode: 0o700 }));
    await this.reading(from, async (path) => {
      await utimes(path, new Date(), new Date());
      await rename(path, target);
    });
    await this.orUnusable(flush([dirname(target)]));
  }

  private async putThroughDraft(key: string, write: (draft: string) => Promise<void>): Promise<void> {
    const path = join(this.folder, key);
    const draft = draftOf(path);
    try {
      await this.orUnusable(mkdir(dirname(path), { recursive: true, mode: 0o700 }));
      await write(draft);
      await this.orUnusable(flush([draft]).then(() => rename(draft, path)));
      await this.orUnusable(flush([dirname(path)]));
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw error;
    }
  }

  get(key: string): Promise<Buffer> {
    return this.reading(key, readWhole);
  }

  async stream(key: string, range?: ByteRange): Promise<Readable> {
    return freeingSpentChunks((await this.reading(key, (path) => open(path))).createReadStream(range));
  }

  private async reading<T>(key: string, read: (path: string) => Promise<T>): Promise<T> {
    for (const name of placesOf(key)) {
      try {
        return await read(join(this.folder, name));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw this.unusable(error);
      }
    }
    throw new Problem(
      'not_found',
      `${this.folder} has no blob ${key}. Services on several machines need S3_BUCKET, to share their files.`,
    );
  }

  async *list(prefix: string, also?: { retired: boolean }): AsyncIterable<StoredBlob> {
    for await (const { name, mtimeMs, ctimeMs } of this.filesUnder(prefix)) {
      if (isDraft(name)) continue;
      if (!name.endsWith(RETIRED)) yield { key: name, putAtMs: mtimeMs };
      else if (also?.retired)
        yield { key: name.slice(0, -RETIRED.length), putAtMs: mtimeMs, retiredAtMs: ctimeMs };
    }
  }

  private async *filesUnder(
    prefix: string,
  ): AsyncIterable<{ name: string; mtimeMs: number; ctimeMs: number }> {
    for await (const entry of (await unlessMissing(opendir(join(this.folder, prefix)))) ?? []) {
      const name = join(prefix, entry.name);
      if (entry.isDirectory()) yield* this.filesUnder(name);
      else {
        const found = await unlessMissing(stat(join(this.folder, name)));
        if (found) yield { name, mtimeMs: found.mtimeMs, ctimeMs: found.ctimeMs };
      }
    }
  }

  /** A renamed file keeps the time of any put before that instant, and a later put finds no file and writes one. */
  async retire({ key, putAtMs }: StoredBlob): Promise<void> {
    const path = join(this.folder, key);
    await unlessMissing(rename(path, path + RETIRED));
    if ((await unlessMissing(stat(path + RETIRED)))?.mtimeMs !== putAtMs) await this.reinstate(key);
  }

  async reinstate(key: string): Promise<void> {
    const path = join(this.folder, key);
    // It may replace a copy that was put meanwhile, so it must not look older than that.
    if (renew(path + RETIRED)) await unlessMissing(rename(path + RETIRED, path));
  }

  removeRetired(key: string): Promise<void> {
    return this.remove(key + RETIRED);
  }

  async removeDrafts(beforeMs: number): Promise<void> {
    for await (const { name, mtimeMs } of this.filesUnder(''))
      if (isDraft(name) && mtimeMs < beforeMs) await this.remove(name);
  }

  remove(key: string): Promise<void> {
    return rm(join(this.folder, key), { force: true });
  }

  removeAll(prefix: string): Promise<void> {
    return rm(join(this.folder, prefix), { recursive: true, force: true });
  }

  check(): Promise<void> {
    return this.put('ready', Buffer.of());
  }

  close(): void {}

  private orUnusable<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => Promise.reject(this.unusable(error)));
  }

  private unusable(error: unknown): Problem {
    return new Problem(
      'unavailable',
      `Cannot keep files in ${this.folder}: ${messageOf(error)}. Mend that, or use another folder.`,
    );
  }
}
