import type { Readable } from 'node:stream';
import { FolderStore } from './folder-store';
import { S3Store, type S3Options } from './s3-store';

export type { S3Options };

export interface StoredBlob {
  key: string;
  putAtMs: number;
}

/** Immutable bytes by key. A missing key is a `not_found` problem, and a store that is away an `unavailable` one. */
export interface BlobStore {
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Many blobs at less cost than a `put` each. All are as durable as after one, once it returns. */
  putAll(blobs: AsyncIterable<[key: string, bytes: Uint8Array]>): Promise<void>;
  get(key: string): Promise<Buffer>;
  stream(key: string): Promise<Readable>;
  /** The blobs under a prefix, or with '' all, in no order. Putting a blob again renews its time. */
  list(prefix: string): AsyncIterable<StoredBlob>;
  /** A blob that is not there is no error. */
  remove(key: string): Promise<void>;
  /** Deletes every blob under a prefix, which is a folder of keys. */
  removeAll(prefix: string): Promise<void>;
  /** Throws a problem that says what to mend, unless blobs can be written. */
  check(): Promise<void>;
  close(): void;
}

export const openBlobStore = ({ folder, s3 }: { folder: string; s3?: S3Options }): BlobStore =>
  s3 ? new S3Store(s3) : new FolderStore(folder);
