const MAX_SILENCE_MS = 120_000;
export const MAX_TRANSFER_MS = 6 * 3_600_000;

/** Gives a file's upload or download as long as it needs, for as long as it moves. */
export class Transfer {
  private readonly stop = new AbortController();
  private readonly deadline = Date.now() + MAX_TRANSFER_MS;
  private readonly silence = setTimeout(
    () => this.stop.abort(new Error('The platform stalled, or was too slow')),
    MAX_SILENCE_MS,
  ).unref();
  /** For the request that carries the file. */
  readonly signal = this.stop.signal;

  async *watch(content: AsyncIterable<Uint8Array> | null): AsyncGenerator<Uint8Array> {
    for await (const chunk of content ?? []) {
      if (Date.now() < this.deadline) this.silence.refresh();
      yield chunk;
    }
  }
}

/** Holds one copy of the content, where joining its chunks would hold two. */
export async function readExactly(content: AsyncIterable<Uint8Array>, size: number): Promise<Buffer> {
  const bytes = Buffer.alloc(size);
  let filled = 0;
  for await (const chunk of content) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes.subarray(0, filled);
}
