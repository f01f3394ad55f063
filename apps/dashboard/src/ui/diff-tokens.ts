import { markEdits, pickRanges, tokenize, type HunkTokens, type TokenizeOptions } from 'react-diff-view';
import type { drawnHunks } from './diff-hunks';

/** Past these, colours would cost more time than they save the reader. */
const MAX_COLOURED_CHARS = 100_000;
const MAX_COLOURED_LINE_CHARS = 1000;
const MAX_LINE_NUMBER = 20_000;
const MAX_MARKS = 2000;

/** What colours one language. */
export type Highlighting = Omit<Extract<TokenizeOptions, { highlight: true }>, 'enhancers'>;

/** Syntax, changed words and spelled-out characters. Null for a diff that is drawn plain. */
export function tokensOf(
  { hunks, marks }: ReturnType<typeof drawnHunks>,
  highlighting?: Highlighting,
): HunkTokens | null {
  const lengths = hunks.flatMap(({ changes }) => changes.map(({ content }) => content.length));
  if (
    lengths.reduce((sum, length) => sum + length, 0) > MAX_COLOURED_CHARS ||
    lengths.some((length) => length > MAX_COLOURED_LINE_CHARS) ||
    hunks.some(({ oldStart, newStart }) => Math.max(oldStart, newStart) > MAX_LINE_NUMBER) ||
    marks.old.length + marks.new.length > MAX_MARKS
  )
    return null;
  const enhancers = [markEdits(hunks, { type: 'line' }), pickRanges(marks.old, marks.new)];
  return tokenize(hunks, highlighting ? { ...highlighting, enhancers } : { enhancers });
}
