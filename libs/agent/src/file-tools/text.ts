import { isUtf8 } from 'node:buffer';
import { Problem, type FileEntry } from '@convoke/contracts';
import { entrySize, megabytes, type Files } from '@convoke/workspace';

export const MAX_READ_BYTES = 64 * 2 ** 20;
/** Logs in other encodings are still worth reading, so only a NUL near the start marks a file as binary. */
export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, 8000).includes(0);

export async function readText(
  files: Files,
  path: string,
  entry: FileEntry,
): Promise<{ text: string; exact: boolean }> {
  const size = entrySize(entry);
  if (size > MAX_READ_BYTES) {
    throw new Problem(
      'too_large',
      `${path} has ${megabytes(size)}, and the file tools read up to ${megabytes(MAX_READ_BYTES)}. Use a command on it.`,
    );
  }
  const bytes = await files.read(entry);
  if (isBinary(bytes))
    throw new Problem(
      'invalid',
      `${path} is binary or UTF-16 (${size} bytes), so it cannot be shown as text.`,
    );
  return { text: bytes.toString(), exact: isUtf8(bytes) };
}

export function linesOf(text: string): string[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}
