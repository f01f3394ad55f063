import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { unescape } from 'node:querystring';
import { gunzipSync } from 'node:zlib';

/** Values that are planted, each in one place, by the name of that place. */
export class Canaries {
  readonly values = new Map<string, string>();

  /** The same place always gets the same value. */
  at(place: string, value = `canary-${randomBytes(10).toString('hex')}`): string {
    if (!this.values.has(place)) this.values.set(place, value);
    return this.values.get(place) as string;
  }

  /** The places whose value is in a text, whole or only its last part. */
  foundIn(text: string): string[] {
    const readable = decodingsOf(text);
    return [...this.values].flatMap(([place, value]) => (readable.includes(value.slice(-12)) ? [place] : []));
  }
}

/** A text, and what its parts say as percent-encoding, base64 and hex, two layers deep. It shares no code with redaction. */
export function decodingsOf(text: string, layers = 2): string {
  if (layers === 0) return text;
  const unwrapped = text.replace(/\r?\n|\\n/g, '');
  const decoded = (pattern: RegExp, encoding: BufferEncoding, offsets: number[]) =>
    [...new Set(unwrapped.match(pattern))].flatMap((run) =>
      offsets.map((offset) => Buffer.from(run.slice(offset), encoding).toString('latin1')),
    );
  const inner = [
    ...decoded(/[\w+/-]{16,}/g, 'base64', [0, 1, 2, 3]),
    ...decoded(/[\da-f]{24,}/gi, 'hex', [0, 1]),
  ];
  return [text, unescape(text), decodingsOf(inner.join(' '), layers - 1)].join(' ');
}

/** The text of the files under a folder, unpacked where they are compressed. */
export function textUnder(folder: string, wanted: (path: string) => boolean): string {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => wanted(relative(folder, path)))
    .map((path) => readFileSync(path))
    .map((bytes) => (bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes).toString('latin1'))
    .join('\n');
}
