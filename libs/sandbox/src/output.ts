import { stripVTControlCharacters } from 'node:util';

/** With a larger share of unprintable characters than this, output is not text. */
const MAX_NOISE = 0.2;
/** Of each end of a command's output. */
const KEPT_BYTES = 2 ** 19;

/** Undefined if it is not text. */
export function readableOutput(text: string): string | undefined {
  const readable = stripVTControlCharacters(text);
  const noise = readable.match(/[^\P{Cc}\s]|\uFFFD/gu)?.length ?? 0;
  return noise > readable.length * MAX_NOISE ? undefined : readable.replaceAll('\0', '\n').trimEnd();
}

/** Keeps the start and the end of a command's output, in fixed memory. */
export class Output {
  bytes = 0;
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;
  private dropped = 0;

  add(chunk: Buffer): void {
    if (this.bytes < KEPT_BYTES) this.head.push(chunk);
    else {
      this.tail.push(chunk);
      this.tailBytes += chunk.length;
    }
    this.bytes += chunk.length;
    while (this.tailBytes > KEPT_BYTES) {
      const { length } = this.tail.shift() as Buffer;
      this.tailBytes -= length;
      this.dropped += length;
    }
  }

  toString(): string {
    const gap = Buffer.from(this.dropped > 0 ? `\n[${this.dropped} bytes left out]\n` : '');
    const text = Buffer.concat([...this.head, gap, ...this.tail]).toString();
    return readableOutput(text) ?? `[${this.bytes} bytes of binary output are not shown]`;
  }
}
