import { randomBytes } from 'node:crypto';

export const MB = 2 ** 20;
const BLOCK = randomBytes(MB);

export function* contentOf(megabytes: number): Generator<Buffer> {
  for (let made = 0; made < megabytes; made++) yield BLOCK;
}

export async function lengthOf(content: AsyncIterable<Uint8Array> | null): Promise<number> {
  let bytes = 0;
  for await (const chunk of content ?? []) bytes += chunk.length;
  return bytes;
}
