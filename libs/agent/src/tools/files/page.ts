import { Problem } from '@convoke/contracts';
import { clip } from '@convoke/state';
import { linesOf, numbered, PAGE_CHARS } from './text';

/** Lines and columns count from 1. Models write 0 for "not given". */
export interface PageRequest {
  line?: number;
  column?: number;
  limit?: number;
  numbers?: boolean;
}

/** As many whole lines as fit, or a part of one that is too long, and where to read on. */
export function pageOf(path: string, text: string, { line, column, limit, numbers }: PageRequest): string {
  const lines = linesOf(text);
  if (lines.length === 0) return '(The file is empty.)';
  const shown = (index: number, part: string) => (numbers ? numbered(index, part) : part);
  const first = (line || 1) - 1;
  const skipped = (column || 1) - 1;
  const whole = lines[first];
  if (whole === undefined) throw new Problem('invalid', `${path} has only ${lines.length} lines.`);
  if (skipped > whole.length)
    throw new Problem('invalid', `Line ${first + 1} of ${path} has only ${whole.length} characters.`);
  const opening = whole.slice(skipped);
  if (opening.length > PAGE_CHARS) {
    const part = clip(opening, PAGE_CHARS);
    return `${shown(first, part)}\n[The line goes on: read again with line=${first + 1}, column=${skipped + part.length}]`;
  }
  const end = Math.min(lines.length, first + (limit || Infinity));
  let page = shown(first, opening);
  let next = first + 1;
  for (; next < end; next++) {
    const more = shown(next, lines[next] as string);
    if (page.length + more.length >= PAGE_CHARS) break;
    page += `\n${more}`;
  }
  if (next === lines.length) return page;
  return `${page}\n[Lines ${first + 1} to ${next} of ${lines.length}. Read on with line=${next + 1}]`;
}
