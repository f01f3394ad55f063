import { fold } from '@convoke/contracts';

const CHARS_BEFORE = 30;
const CHARS_AFTER = 120;
/** More than a word of a query can span in a text. */
const MAX_MATCH_CHARS = 1000;

/** Where the first of these words stands. Folding changes a text's length, so the place is found by halving. */
function locate(text: string, words: string[]): [start: number, end: number] | undefined {
  const hasWord = (start: number, end: number) => {
    const folded = fold(text.slice(Math.max(0, start), end));
    return words.some((word) => folded.includes(word));
  };
  let end = text.length;
  if (!hasWord(0, end)) return undefined;
  for (let without = 0; end - without > 1;) {
    const middle = (without + end) >> 1;
    if (hasWord(without - MAX_MATCH_CHARS, middle)) end = middle;
    else without = middle;
  }
  let start = end - 1;
  while (start > Math.max(0, end - MAX_MATCH_CHARS) && !hasWord(start, end)) start--;
  return [start, end];
}

/** The text around the first of these folded words, in pieces of which every second is a match. None if it has none. */
export function passageOf(whole: string, words: string[]): string[] {
  const text = whole.replace(/\s+/g, ' ').trim();
  const first = locate(text, words);
  if (!first) return [];
  // No half of a word or of an emoji is left at a cut.
  const [start, end] = first;
  const before =
    start > CHARS_BEFORE
      ? `… ${text.slice(start - CHARS_BEFORE, start).replace(/^\S{0,12} |^\p{Cs}/u, '')}`
      : text.slice(0, start);
  let rest =
    end + CHARS_AFTER < text.length
      ? `${text.slice(end, end + CHARS_AFTER).replace(/ \S{0,12}$|\p{Cs}$/u, '')} …`
      : text.slice(end);
  const pieces = [before, text.slice(start, end)];
  for (let next = locate(rest, words); next; next = locate(rest, words)) {
    pieces.push(rest.slice(0, next[0]), rest.slice(...next));
    rest = rest.slice(next[1]);
  }
  return [...pieces, rest];
}
