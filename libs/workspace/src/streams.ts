import { Problem } from '@convoke/contracts';
import { megabytes } from './files';

/** Passes a stream on, and refuses as soon as it passes `maxBytes`. */
export async function* atMost(
  stream: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
  subject: string,
): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of stream ?? []) {
    if ((bytes += chunk.length) > maxBytes)
      throw new Problem('too_large', `${subject} is over the limit of ${megabytes(maxBytes)}.`);
    yield chunk;
  }
}

/** Reads a stream whole, or refuses as soon as it passes `maxBytes`. */
export async function readAtMost(...stream: Parameters<typeof atMost>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of atMost(...stream)) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** Options for `fetch`. While it might have to follow a redirect, it keeps all that it has sent. */
export const streamedBody = (body: AsyncIterable<Uint8Array>) =>
  ({ body, duplex: 'half', redirect: 'error', window: null }) as const;
