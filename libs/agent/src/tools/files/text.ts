import { Problem } from '@convoke/contracts';
import { megabytes, utf16Of } from '@convoke/workspace';

/** For what is held whole: a file that is edited, and a PDF or Office file. */
export const MAX_READ_BYTES = 64 * 2 ** 20;
/** What one call of a file tool shows. */
export const PAGE_CHARS = 16_000;

export function refuseOversized(path: string, size: number): void {
  if (size <= MAX_READ_BYTES) return;
  throw new Problem(
    'too_large',
    `${path} has ${megabytes(size)}, and this tool takes such a file up to ${megabytes(MAX_READ_BYTES)}. Use a command on it.`,
  );
}

/** Undefined for a binary file. Logs in other encodings are still worth reading, so only a NUL near the start marks one. */
export function decode(bytes: Buffer): string | undefined {
  const encoding = utf16Of(bytes);
  if (!encoding) return bytes.subarray(0, 8000).includes(0) ? undefined : bytes.toString();
  const text = new TextDecoder(encoding).decode(bytes);
  return text.slice(0, 8000).includes('\0') ? undefined : text;
}

export function textOf(path: string, bytes: Buffer, size = bytes.length): string {
  const text = decode(bytes);
  if (text !== undefined) return text;
  throw new Problem(
    'invalid',
    `${path} is binary (${size} bytes), so it cannot be shown as text. Use a command on it, or ask for it as text, a PDF, an image or an Office file.`,
  );
}

/** As older Mac programs save text. Among line feeds, a lone carriage return ends no line. */
export const endsLinesWithCr = (text: string): boolean => !text.includes('\n') && text.includes('\r');

export function linesOf(text: string): string[] {
  const lines = text.replace(/^\uFEFF/, '').split(endsLinesWithCr(text) ? '\r' : /\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

export const numbered = (index: number, line: string): string => `${index + 1}\t${line}`;

/** At most `max` characters of a line, with the one at `at` among them. */
export function excerpt(line: string, at: number, max: number): string {
  if (line.length <= max) return line;
  const start = Math.max(0, Math.min(at - Math.floor(max / 3), line.length - max));
  const part = line.slice(start, start + max).replace(/^\p{Cs}|\p{Cs}$/gu, '');
  return `${start > 0 ? '…' : ''}${part}${start + max < line.length ? '…' : ''}`;
}

export const count = (number: number, one: string, many = `${one}s`): string =>
  `${number} ${number === 1 ? one : many}`;
