import type { Readable } from 'node:stream';

export interface StoredBlob {
  key: string;
  /** When it was last put. A store may have forgotten that of a retired blob, and then says 0. */
  putAtMs: number;
  retiredAtMs?: number;
}

/** Both ends are included, as in HTTP. */
export interface ByteRange {
  start: number;
  end: number;
}

/** Immutable bytes by key. A missing key is a `not_found` problem, and a store that is away an `unavailable` one. */
export interface BlobStore {
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Many small blobs at less cost than a `put` each. All are as durable as after one, once it returns. */
  putAll(blobs: AsyncIterable<[key: string, bytes: Uint8Array]>): Promise<void>;
  /** In memory that does not grow with the blob. If `content` fails, that error is thrown and nothing is kept. */
  putStream(key: string, content: AsyncIterable<Uint8Array>): Promise<void>;
  /** Both count as putting `to`, and neither reads the blob into this process. */
  copy(from: string, to: string): Promise<void>;
  move(from: string, to: string): Promise<void>;
  get(key: string): Promise<Buffer>;
  stream(key: string, range?: ByteRange): Promise<Readable>;
  /** The blobs under a prefix, or with '' all, in no order. Putting a blob again renews its time. */
  list(prefix: string, also?: { retired: boolean }): AsyncIterable<StoredBlob>;
  /**
   * The first half of deleting a blob that others may put at any moment: it leaves the list, and can still be read.
   * A put is never lost to this. Either the blob is listed again, or the retired one has the time of that put.
   */
  retire(blob: StoredBlob): Promise<void>;
  /** Undoes `retire`. */
  reinstate(key: string): Promise<void>;
  /** Deletes the retired blob, and not one that has been put under its key since. */
  removeRetired(key: string): Promise<void>;
  /** Deletes what writers that died left half written before that time. */
  removeDrafts(beforeMs: number): Promise<void>;
  /** A blob that is not there is no error. */
  remove(key: string): Promise<void>;
  /** Deletes every blob under a prefix, which is a folder of keys. */
  removeAll(prefix: string): Promise<void>;
  /** Throws a problem that says what to mend, unless blobs can be written. */
  check(): Promise<void>;
  close(): void;
}
