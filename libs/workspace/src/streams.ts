import { Problem } from '@convoke/contracts';
import { megabytes } from './files';

/** Reads a stream whole, or refuses as soon as it passes `maxBytes`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
  subject: string,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of stream ?? []) {
    if ((bytes += chunk.length) > maxBytes)
      throw new Problem('too_large', `${subject} is over the limit of ${megabytes(maxBytes)}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
