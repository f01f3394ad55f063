import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, opendir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';

import { messageOf, Problem } from '@convoke/contracts';
import type { BlobStore, StoredBlob } from './blob-store';

const unlessMissing = <T>(work: Promise<T>): Promise<T | undefined> =>
  work.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return undefined;
  });

const renew = (path: string): Promise<boolean> =>
  utimes(path, new Date(), new Date()).then(
    () => true,
    () => false,
  );

export class FolderStore implements BlobStore {
  constructor(private readonly folder: string) {}

  /** Flushed and then renamed, so a key that exists is whole. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.folder, key);
    if (existsSync(path) && (await renew(path))) return;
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
