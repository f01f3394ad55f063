import { utf16Of } from '@convoke/workspace';
import { decode, endsLinesWithCr } from './text';

/** A larger text file is read as a stream, so that memory does not grow with it. */
export const MAX_WHOLE_TEXT_BYTES = 2 ** 20;
/** The rest of a longer line is passed over. */
export const MAX_LINE_CHARS = 16 * 2 ** 20;
/** Enough to tell a file's kind, its encoding and its line ends. */
const HEAD_BYTES = 64 * 1024;

/** A file that is read only as far as it is needed. */
export interface Source {
  size: number;
  /** Undefined if it has gone since it was listed. */
  read(): Promise<Buffer | undefined>;
  mask?(text: string): string;
  stream(): Promise<AsyncIterable<Buffer>> | AsyncIterable<Buffer>;
}

export async function headOf(source: Pick<Source, 'stream'>): Promise<Buffer> {
  let head = Buffer.of();
  for await (const chunk of await source.stream())
    if ((head = Buffer.concat([head, chunk])).length >= HEAD_BYTES) break;
  return head.subarray(0, HEAD_BYTES);
}

/** A text file's lines as `linesOf` gives them, some at a time. `onCut` gets the index of each that is too long. */
export async function* streamLines(
  source: Source,
  head: Buffer,
  onCut: (line: number) => void,
): AsyncGenerator<string[]> {
  const decoder = new TextDecoder(utf16Of(head) ?? 'utf-8');
  // The head may end between the two halves of a CRLF.
  const ending = endsLinesWithCr(decode(head)?.slice(0, -1) ?? '') ? '\r' : '\n';
  let [unfinished, count, cutLine] = ['', 0, -1];
  for await (const chunk of await source.stream()) {
    const lines = decoder.decode(chunk, { stream: true }).split(ending);
    const [first = ''] = lines;
    const room = MAX_LINE_CHARS - unfinished.length;
    if (first.length > room && cutLine !== count) onCut((cutLine = count));
    lines[0] = unfinished + first.slice(0, room);
    unfinished = lines.pop() as string;
    count += lines.length;
    if (lines.length > 0) yield lines.map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line));
  }
  unfinished += decoder.decode();
  if (unfinished) yield [unfinished];
}
