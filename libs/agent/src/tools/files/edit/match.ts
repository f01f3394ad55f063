import { diffArrays } from 'diff';
import { reindent } from './indentation';
import { View, type Span } from './view';

/** Past this many changed words, little is left of the file's own spelling to keep. */
const MAX_CHANGED_TOKENS = 400;

export interface Replacement extends Span {
  text: string;
}

export interface Matches {
  /** In order. They may overlap. */
  found: Replacement[];
  /** What had to be overlooked to find them. */
  overlooked: string[];
}

const CARRIAGE_RETURNS = /\r(?=\n)/g;
const TRAILING_SPACE = /(?<![ \t\r])[ \t\r]+(?=\n|$)/g;
const OUTER_SPACE = /(?<![^\n])[ \t\r]+|(?<![ \t\r])[ \t\r]+(?=\n|$)/g;
const LINE_NUMBER = /^ *\d+(?:\t|$)/;
const TOKEN = /(?<![ \t\r])[ \t\r]*\n|[\p{L}\p{N}_]+|[^]/gu;

/** Each character becomes one, so that places stay the same. */
const plainPunctuation = (text: string) =>
  text
    .replace(/[\u2018-\u201b\u2032]/g, "'")
    .replace(/[\u201c-\u201f\u2033]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/[\u00a0\u2002-\u200a\u202f]/g, ' ');

/** From the strictest. The first that finds anything decides. */
const READINGS = [
  { leftOut: CARRIAGE_RETURNS, fold: false },
  { leftOut: TRAILING_SPACE, fold: false, overlooks: 'space at the ends of lines' },
  { leftOut: TRAILING_SPACE, fold: true, overlooks: 'the style of quotes, dashes or spaces' },
  { leftOut: OUTER_SPACE, fold: true, overlooks: 'indentation' },
];

/** Spells line breaks as the file does at that place. */
function withLineEndings(piece: string, file: string, at: number): string {
  if (!piece.includes('\n')) return piece;
  const next = file.indexOf('\n', at);
  const isCrlf = file[(next < 0 ? file.lastIndexOf('\n') : next) - 1] === '\r';
  return isCrlf ? piece.replace(/\r?\n/g, '\r\n') : piece;
}

/** What `new` takes over from `old` stays as the file has it, curly quotes and trailing space included. */
function keepingUnchanged(
  old: string,
  replacement: string,
  found: string,
  spell: (piece: string) => string,
): string {
  const [before = [], after = [], own = []] = [old, replacement, found].map(
    (text): string[] => text.match(TOKEN) ?? [],
  );
  const parts =
    before.length === own.length && diffArrays(before, after, { maxEditLength: MAX_CHANGED_TOKENS });
  if (!parts) return spell(replacement);
  let next = 0;
  return parts
    .map(({ added, removed, value }) => {
      if (added) return spell(value.join(''));
      next += value.length;
      return removed ? '' : own.slice(next - value.length, next).join('');
    })
    .join('');
}

const isLineEdge = (character: string | undefined) => character === undefined || character === '\n';

function* indexesOf(text: string, piece: string): Iterable<number> {
  for (let at = text.indexOf(piece); at >= 0; at = text.indexOf(piece, at + 1)) yield at;
}

function findAs(
  { leftOut, fold, overlooks }: (typeof READINGS)[number],
  file: string,
  [old, replacement]: [string, string],
  fromLineStart: boolean,
): Replacement[] {
  const folded = fold ? plainPunctuation : (text: string) => text;
  const view = new View(file, leftOut);
  const wanted = folded(old.replace(leftOut, ''));
  const shifts = leftOut === OUTER_SPACE;
  if (overlooks && wanted.trim() === '') return [];
  // "total " must not find "totals".
  const toLineEnd = overlooks !== undefined && (/[ \t]$/.test(old) || (shifts && !wanted.endsWith('\n')));
  const opensWithBreak = wanted.startsWith('\n');
  const found: Replacement[] = [];
  for (const index of indexesOf(folded(view.text), wanted)) {
    if ((fromLineStart || (shifts && !opensWithBreak)) && !isLineEdge(view.text[index - 1])) continue;
    if (toLineEnd && !isLineEdge(view.text[index + wanted.length])) continue;
    const span = view.spanOf(index, wanted.length);
    if (shifts && !opensWithBreak) span.start = file.lastIndexOf('\n', span.start) + 1;
    const spell = (piece: string) => withLineEndings(piece, file, span.start);
    if (!overlooks) {
      found.push({ ...span, text: spell(replacement) });
      continue;
    }
    const own = file.slice(span.start, span.end);
    const pair = shifts ? reindent(old, replacement, own) : [old, replacement];
    if (!pair) continue;
    // The file's own trailing space lies outside the match, and stays.
    const [before = '', after = ''] = pair.map((text) =>
      toLineEnd ? text.replace(/(?<![ \t])[ \t]+$/, '') : text,
    );
    found.push({ ...span, text: keepingUnchanged(before, after, own, spell) });
  }
  return found;
}

/** Undefined unless every line of `old` is numbered in turn, as `read_file` shows them. */
export function withoutLineNumbers(old: string, replacement: string): [string, string] | undefined {
  const lines = old.replace(/\n$/, '').split('\n');
  const first = Number.parseInt(old);
  const isNumbered = lines.every(
    (line, index) => LINE_NUMBER.test(line) && Number.parseInt(line) === first + index,
  );
  if (!isNumbered || !old.includes('\t')) return undefined;
  const strip = (text: string) =>
    text
      .split('\n')
      .map((line) => line.replace(LINE_NUMBER, ''))
      .join('\n');
  const newIsNumbered = replacement
    .split('\n')
    .some((line) => /^ *\d+\t/.test(line) && Math.abs(Number.parseInt(line) - first) <= lines.length);
  return [strip(old), newIsNumbered ? strip(replacement) : replacement];
}

/** Where `old` stands in a file, and what goes there. `read_file` hides carriage returns, so they never count. */
export function findMatches(file: string, written: string, replacement: string): Matches {
  const old = written.replace(CARRIAGE_RETURNS, '');
  const given: [string, string] = [
    old,
    old === written ? replacement : replacement.replace(CARRIAGE_RETURNS, ''),
  ];
  for (const pair of [given, withoutLineNumbers(...given)]) {
    if (!pair?.[0]) continue;
    for (const reading of READINGS) {
      const found = findAs(reading, file, pair, pair !== given);
      const overlooked = [pair === given ? [] : 'line numbers', reading.overlooks ?? []].flat();
      if (found.length > 0) return { found, overlooked };
    }
  }
  return { found: [], overlooked: [] };
}
