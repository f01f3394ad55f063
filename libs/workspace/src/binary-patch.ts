import { createHash } from 'node:crypto';
import { pipeline, Readable } from 'node:stream';
import { createDeflate } from 'node:zlib';
import type { FileChange, FileEntry } from '@convoke/contracts';
import type { BlobStore } from './blob-store';
import { entrySize, readEntry } from './entries';

/** Git's own base 85, which is neither Ascii85 nor Z85. */
const DIGITS = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const BYTES_PER_LINE = 52;

const contentOf = async (store: BlobStore, entry: FileEntry | null): Promise<Readable> =>
  entry?.type === 'blob'
    ? store.stream(entry.blob)
    : Readable.from(entry ? [await readEntry(store, entry)] : []);

const sizeOf = (entry: FileEntry | null) =>
  entry?.type === 'link' ? Buffer.byteLength(entry.target) : entry ? entrySize(entry) : 0;

async function gitIdOf(store: BlobStore, entry: FileEntry | null): Promise<string> {
  if (!entry) return '0'.repeat(40);
  const hash = createHash('sha1').update(`blob ${sizeOf(entry)}\0`);
  for await (const chunk of await contentOf(store, entry)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** A letter for the number of bytes, and then five digits for each four of them. */
function lineOf(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = DIGITS.charAt(9 + bytes.length);
  for (let at = 0; at < padded.length; at += 4) {
    const word = padded.readUInt32BE(at);
    for (let unit = 85 ** 4; unit >= 1; unit /= 85) line += DIGITS.charAt(Math.floor(word / unit) % 85);
  }
  return `${line}\n`;
}

/** A file's whole new content as `git diff --binary` writes it, in memory that does not grow with the file. */
export async function* binaryPatch(
  store: BlobStore,
  head: string,
  { before, after }: FileChange,
): AsyncGenerator<string> {
  const ids = `${await gitIdOf(store, before)}..${await gitIdOf(store, after)}`;
  yield `${head}\nindex ${ids}\nGIT binary patch\nliteral ${sizeOf(after)}\n`;
  let rest = Buffer.of();
  // An error on the way ends the loop below with it.
  for await (const chunk of pipeline(await contentOf(store, after), createDeflate(), () => {})) {
    let lines = '';
    for (rest = Buffer.concat([rest, chunk as Buffer]); rest.length >= BYTES_PER_LINE;) {
      lines += lineOf(rest.subarray(0, BYTES_PER_LINE));
      rest = rest.subarray(BYTES_PER_LINE);
    }
    yield lines;
  }
  yield `${rest.length > 0 ? lineOf(rest) : ''}\n`;
}
