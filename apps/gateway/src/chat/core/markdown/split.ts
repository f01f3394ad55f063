import { Lexer, type Tokens } from 'marked';

/** No platform takes this much in one message, so nothing longer is ever rendered to find out. */
const MAX_PART_CHARS = 64_000;

type Fits = (markdown: string) => boolean;

/** Text that no Markdown in it can break out of. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** Text that is shown as it is, on one line. */
export const literal = (text: string): string =>
  text.replace(/\s+/g, ' ').replace(/[\\`*_~[\]<>#|&]/g, '\\$&');

/** Splits Markdown into parts that each fit and stand alone: between blocks where it can, and a code block into code blocks. */
export function splitMarkdown(markdown: string, fitsPlatform: Fits): string[] {
  const fits: Fits = (text) => text.length <= MAX_PART_CHARS && fitsPlatform(text);
  if (fits(markdown)) return markdown.trim() ? [markdown] : [];
  const blocks = new Lexer().blockTokens(markdown.replace(/\r\n?/g, '\n')).flatMap((token) => {
    const block = token.raw.replace(/^\n+|\s+$/g, '');
    if (!block || fits(block)) return block || [];
    if (token.type !== 'code') return cut(block, fits);
    const { text, lang } = token as Tokens.Code;
    const wrap = (piece: string) => fenced(piece, /^[\w+#-]{1,30}/.exec(lang ?? '')?.[0]);
    return cut(text, (piece) => fits(wrap(piece))).map(wrap);
  });
  const parts: string[] = [];
  for (let at = 0; at < blocks.length;) {
    const joined = (count: number) => blocks.slice(at, at + count).join('\n\n');
    const count = most(blocks.length - at, (each) => fits(joined(each)));
    parts.push(joined(count));
    at += count;
  }
  return parts;
}

/** At a line's end where there is one in the second half, else at a space, and never inside a character. */
function cut(text: string, fits: Fits): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest;) {
    const room = most(rest.length, (length) => fits(rest.slice(0, length)));
    const breaks = [rest.lastIndexOf('\n', room), rest.lastIndexOf(' ', room - 1) + 1].filter(
      (at) => at > room / 2,
    );
    const character = new Intl.Segmenter().segment(rest.slice(0, room + 2)).containing(room)?.index || room;
    const end =
      room === rest.length ? room : ([...breaks, character].find((at) => fits(rest.slice(0, at))) ?? room);
    pieces.push(rest.slice(0, end));
    rest = rest.slice(rest[end] === '\n' ? end + 1 : end);
  }
  return pieces.filter((piece) => piece.trim());
}

/** A large count up to `limit` for which `holds` is true, and at least 1. It doubles first, so its cost follows the answer. */
function most(limit: number, holds: (count: number) => boolean): number {
  let low = 1;
  while (low * 2 <= limit && holds(low * 2)) low *= 2;
  for (let high = Math.min(limit, low * 2); low < high;) {
    const middle = Math.ceil((low + high) / 2);
    if (holds(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
