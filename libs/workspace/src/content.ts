import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import type { FileEntry } from '@convoke/contracts';
import type { BlobStore, ByteRange } from './blob-store';
import { draftOf } from './blob-store-keys';
import { wholeIfSmall } from './chunks';
import { readEntry, sha256 } from './entries';

/** As `storeBytes`, in memory that does not grow with the content. */
export async function storeStream(
  store: BlobStore,
  prefix: string,
  content: AsyncIterable<Uint8Array>,
  executable = false,
): Promise<FileEntry & { type: 'blob' }> {
  const entryOf = (hash: string, size: number) =>
    ({ type: 'blob', blob: `${prefix}/${hash}`, size, ...(executable && { executable }) }) as const;
  const peeked = await wholeIfSmall(content);
  if (Buffer.isBuffer(peeked)) {
    const entry = entryOf(sha256(peeked), peeked.length);
    await store.put(entry.blob, peeked);
    return entry;
  }

  const hash = createHash('sha256');
  let size = 0;
  async function* measured(chunks: AsyncIterable<Uint8Array>) {
    for await (const chunk of chunks) {
      hash.update(chunk);
      size += chunk.length;
      yield chunk;
    }
  }
  // Its key is known only at its end.
  const draft = draftOf(`${prefix}/upload`);
  await store.putStream(draft, measured(peeked));
  const entry = entryOf(hash.digest('hex'), size);
  await store.move(draft, entry.blob);
  return entry;
}

/** As `readEntry`, in memory that does not grow with the file. */
export async function streamEntry(store: BlobStore, entry: FileEntry, range?: ByteRange): Promise<Readable> {
  if (entry.type === 'blob') return store.stream(entry.blob, range);
  const bytes = await readEntry(store, entry);
  return Readable.from([range ? bytes.subarray(range.start, range.end + 1) : bytes], { objectMode: false });
}
