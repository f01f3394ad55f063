import { clip, Problem } from '@convoke/contracts';
import { linesOf, numbered, PAGE_CHARS } from './text';

/** Lines and columns count from 1. Models write 0 for "not given". */
export interface PageRequest {
  line?: number;
  column?: number;
  limit?: number;
  numbers?: boolean;
}

/** Some lines of a file. `offset` lines come before them; `total` is unknown if the file was not read to its end. */
interface Lines {
  lines: string[];
  offset: number;
  total?: number;
}

export function pageOf(path: string, text: string, request: PageRequest): string {
  const lines = linesOf(text);
  return pageOfLines(path, { lines, offset: 0, total: lines.length }, request);
}

/** Reads only as far as the page goes, and holds nothing before it. */
export async function pageOfStream(
  path: string,
  batches: AsyncIterable<string[]>,
  request: PageRequest,
  mask: (text: string) => string,
): Promise<string> {
  const offset = (request.line || 1) - 1;
  const lines: string[] = [];
  const page = (total?: number) => pageOfLines(path, { lines: lines.map(mask), offset, total }, request);
  let [total, chars] = [0, 1 - (request.column || 1)];
  for await (const batch of batches) {
    for (const line of batch.slice(Math.max(0, offset - total))) {
      if (chars > PAGE_CHARS && lines.length > 0) return page();
      lines.push(line);
      chars += line.length + 1;
    }
    total += batch.length;
  }
  return page(total);
}

/** As many whole lines as fit, or a part of one that is too long, and where to read on. */
function pageOfLines(
  path: string,
  { lines, offset, total }: Lines,
  { line, column, limit, numbers }: PageRequest,
): string {
  if (total === 0) return '(The file is empty.)';
  const shown = (index: number, part: string) => (numbers ? numbered(index, part) : part);
  const first = (line || 1) - 1;
  const skipped = (column || 1) - 1;
  const whole = lines[first - offset];
  if (whole === undefined) throw new Problem('invalid', `${path} has only ${total} lines.`);
  if (skipped > whole.length)
    throw new Problem('invalid', `Line ${first + 1} of ${path} has only ${whole.length} characters.`);
  const opening = whole.slice(skipped);
  if (opening.length > PAGE_CHARS) {
    const part = clip(opening, PAGE_CHARS);
    return `${shown(first, part)}\n[The line goes on: read again with line=${first + 1}, column=${skipped + part.length}]`;
  }
  const end = Math.min(offset + lines.length, first + (limit || Infinity));
  let page = shown(first, opening);
  let next = first + 1;
  for (; next < end; next++) {
    const more = shown(next, lines[next - offset] as string);
    if (page.length + more.length >= PAGE_CHARS) break;
    page += `\n${more}`;
  }
  if (next === total) return page;
  return `${page}\n[Lines ${first + 1} to ${next}${total ? ` of ${total}` : ''}. Read on with line=${next + 1}]`;
}
