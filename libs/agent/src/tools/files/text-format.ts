import { encodeUtf16, utf16Of } from '@convoke/workspace';
import { decode, endsLinesWithCr } from './text';

const BOM = '\uFEFF';

/** In a file that has both line ends, a line keeps its own, and a new one gets the commoner. */
function withLineEndsOf(old: string, text: string): string {
  if (text.includes('\r') || !old.includes('\r')) return text;
  if (endsLinesWithCr(old)) return text.replaceAll('\n', '\r');
  const ends = new Map<string, string>();
  let lead = 0;
  for (const line of old.split('\n').slice(0, -1)) {
    const isCrlf = line.endsWith('\r');
    ends.set(isCrlf ? line.slice(0, -1) : line, isCrlf ? '\r\n' : '\n');
    lead += isCrlf ? 1 : -1;
  }
  const lines = text.split('\n');
  const last = lines.pop() as string;
  return lines.map((line) => line + (ends.get(line) ?? (lead > 0 ? '\r\n' : '\n'))).join('') + last;
}

/**
 * A model reads a file without its encoding, its byte order mark and its line ends, so it cannot write them back.
 * This gives a text those of the file that it replaces, and says which those were.
 */
export function encodeLike(replaced: Buffer, given: string): { bytes: Buffer; kept: string[] } {
  const old = decode(replaced);
  if (old === undefined) return { bytes: Buffer.from(given), kept: [] };
  const utf16 = utf16Of(replaced);
  const hasMark = utf16 !== undefined || old.startsWith(BOM);
  const plain = hasMark && given.startsWith(BOM) ? given.slice(1) : given;
  const body = withLineEndsOf(old.startsWith(BOM) ? old.slice(1) : old, plain);
  const text = hasMark ? BOM + body : body;
  return {
    bytes: utf16 ? encodeUtf16(text, utf16) : Buffer.from(text),
    kept: [utf16 ? 'UTF-16' : hasMark && 'byte order mark', body !== plain && 'line ends'].filter(
      (each) => each !== false,
    ),
  };
}
