import { Problem, type FileEntry } from '@convoke/contracts';
import { entrySize, megabytes, type Files } from '@convoke/workspace';

export const MAX_READ_BYTES = 64 * 2 ** 20;
/** Logs in other encodings are still worth reading, so only a NUL near the start marks a file as binary. */
export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, 8000).includes(0);

export function readBytes(files: Files, path: string, entry: FileEntry): Promise<Buffer> {
  const size = entrySize(entry);
  if (size > MAX_READ_BYTES) {
    throw new Problem(
      'too_large',
      `${path} has ${megabytes(size)}, and the file tools read up to ${megabytes(MAX_READ_BYTES)}. Use a command on it.`,
    );
  }
  return files.read(entry);
}

export function textOf(path: string, bytes: Buffer): string {
  if (!isBinary(bytes)) return bytes.toString();
  throw new Problem(
    'invalid',
    `${path} is binary or UTF-16 (${bytes.length} bytes), so it cannot be shown as text. Ask for it as UTF-8 text, a PDF or an image.`,
  );
}

export function linesOf(text: string): string[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}
