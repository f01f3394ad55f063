import { freeSpentChunks } from './spent-chunks';

/** Content of up to this size is cheaper to handle whole. */
const SMALL_BYTES = 2 ** 20;

/** All of the content if it is small. Otherwise the same content, of which only the start has been read. */
export async function wholeIfSmall(
  content: AsyncIterable<Uint8Array>,
): Promise<Buffer | AsyncIterable<Uint8Array>> {
  const rest = content[Symbol.asyncIterator]();
  const start: Uint8Array[] = [];
  for (let bytes = 0; bytes <= SMALL_BYTES;) {
    const next = await rest.next();
    if (next.done) return Buffer.concat(start);
    start.push(Buffer.from(next.value));
    bytes += next.value.length;
  }
  return (async function* () {
    try {
      yield* start.splice(0);
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  })();
}

/** Cuts content into pieces of one size, but for the last. Each piece overwrites the one before. */
export async function* piecesOf(content: AsyncIterable<Uint8Array>, size: number): AsyncGenerator<Buffer> {
  const piece = Buffer.allocUnsafe(size);
  let filled = 0;
  for await (const chunk of content) {
    freeSpentChunks(chunk);
    for (let from = 0; from < chunk.length;) {
      const taken = chunk.subarray(from, from + size - filled);
      piece.set(taken, filled);
      from += taken.length;
      filled = (filled + taken.length) % size;
      if (filled === 0) yield piece;
    }
  }
  if (filled > 0) yield piece.subarray(0, filled);
}
