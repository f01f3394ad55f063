import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { messageOf, Problem } from '@convoke/contracts';
import type { BlobStore } from './blob-store';

export class FolderStore implements BlobStore {
  constructor(private readonly folder: string) {}

  /** Flushed and then renamed, so a key that exists is whole. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    const path = join(this.folder, key);
    if (existsSync(path)) return;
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
    return buffer(await this.stream(key));
  }

  async stream(key: string): Promise<Readable> {
    try {
      return (await open(join(this.folder, key))).createReadStream();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw this.unusable(error);
      throw new Problem(
        'not_found',
        `${this.folder} has no blob ${key}. Services on several machines need S3_BUCKET, to share their files.`,
      );
    }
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
