import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { mkdir, open, opendir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { messageOf, Problem } from '@convoke/contracts';
import pMap from 'p-map';
import type { BlobStore, StoredBlob } from './blob-store';
import { flush } from './flush';

/** Small files are written several times faster without the thread pool. Other work gets a turn this often. */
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

export class FolderStore implements BlobStore {
  constructor(private readonly folder: string) {}

  /** Flushed and then renamed, so a key that exists is whole. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.folder, key);
    if (renew(path)) return;
    const draft = `${path}.${randomUUID()}`;
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(draft, bytes, { flush: true });
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw this.unusable(error);
    }
  }

  /** All are written, flushed together, and only then renamed. */
  async putAll(blobs: AsyncIterable<[string, Uint8Array]>): Promise<void> {
    const suffix = `.${randomUUID()}`;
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

  async get(key: string): Promise<Buffer> {
    const file = await this.open(key);
    return file.readFile().finally(() => file.close());
  }

  async stream(key: string): Promise<Readable> {
    return (await this.open(key)).createReadStream();
  }

  private async open(key: string) {
    try {
      return await open(join(this.folder, key));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw this.unusable(error);
      throw new Problem(
        'not_found',
        `${this.folder} has no blob ${key}. Services on several machines need S3_BUCKET, to share their files.`,
      );
    }
  }

  async *list(prefix: string): AsyncIterable<StoredBlob> {
    for await (const entry of (await unlessMissing(opendir(join(this.folder, prefix)))) ?? []) {
      const key = join(prefix, entry.name);
      if (entry.isDirectory()) yield* this.list(key);
      else {
        const found = await unlessMissing(stat(join(this.folder, key)));
        if (found) yield { key, putAtMs: found.mtimeMs };
      }
    }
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

  private unusable(error: unknown): Problem {
    return new Problem(
      'unavailable',
      `Cannot keep files in ${this.folder}: ${messageOf(error)}. Mend that, or set CONVOKE_HOME to another folder.`,
    );
  }
}
