import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import type { Bus } from '@convoke/bus';
import { packs, type Repository } from './git';

/** A git pack is a header that counts its objects, the objects, and the SHA-1 of both. */
export const PACK_HEADER_BYTES = 12;
const PACK_TRAILER_BYTES = 20;

export type StoredBundle = Pick<NonNullable<Repository['closed']>, 'bundle' | 'bundle_rest'>;

async function* objectsIn(pack: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let [held, toSkip] = [Buffer.alloc(0), PACK_HEADER_BYTES];
  for await (const chunk of pack) {
    const bytes = Buffer.concat([held, chunk.subarray(toSkip)]);
    toSkip = Math.max(0, toSkip - chunk.length);
    const end = Math.max(0, bytes.length - PACK_TRAILER_BYTES);
    held = bytes.subarray(end);
    yield bytes.subarray(0, end);
  }
}

/** A run's git bundle. Where it shares packs with its conversation's other runs, they are joined into one here. */
export async function streamBundle(
  bus: Bus,
  run: string,
  { bundle, bundle_rest: rest }: StoredBundle,
): Promise<Readable | undefined> {
  const { blobs } = bus.options;
  if (!bundle) return undefined;
  if (!rest) return blobs.stream(bundle);
  const [head, carried] = await Promise.all([blobs.get(bundle), bus.read.items(packs(run), 1, rest.carried)]);
  async function* join(keys: string[]): AsyncIterable<Buffer> {
    const hash = createHash('sha1').update(head.subarray(-PACK_HEADER_BYTES));
    yield head;
    for (const key of keys)
      for await (const bytes of objectsIn(await blobs.stream(key))) {
        hash.update(bytes);
        yield bytes;
      }
    yield hash.digest();
  }
  return Readable.from(join([...carried, rest.pack]));
}
