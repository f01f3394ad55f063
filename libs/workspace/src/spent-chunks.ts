import { pipeline, Transform, type Readable } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const FREE_EVERY_BYTES = 4 * 2 ** 20;

let streamed = 0;
let collect: ((options: { type: 'minor' }) => void) | undefined;

/**
 * V8 lets some 32 MB of spent chunks pile up in each process that a file passes through. So this asks for a
 * collection of the young generation alone, which takes about a millisecond, after every few megabytes.
 */
export function freeSpentChunks({ length }: Uint8Array): void {
  if ((streamed += length) < FREE_EVERY_BYTES) return;
  streamed = 0;
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as NonNullable<typeof collect>;
  }
  collect({ type: 'minor' });
}

/** The same stream. Its errors reach the reader, and destroying it closes the source. */
export function freeingSpentChunks(source: AsyncIterable<Uint8Array>): Readable {
  const passing = new Transform({
    transform(chunk: Buffer, _, done) {
      freeSpentChunks(chunk);
      done(null, chunk);
    },
  });
  return pipeline(source, passing, () => {});
}
