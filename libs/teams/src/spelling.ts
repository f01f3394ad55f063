import { closest, distance } from 'fastest-levenshtein';

const MAX_QUOTED_CHARS = 100;

/** What `max_tokens`, `Max-Tokens` and `maxTokens` have in common. */
export const fold = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

export function nearest(word: string, known: readonly string[]): string | undefined {
  const folded = known.map(fold);
  return known[folded.indexOf(closest(fold(word.slice(0, MAX_QUOTED_CHARS)), folded))];
}

/** The known word that this one is probably a slip for. */
export function nearMiss(word: string, known: readonly string[]): string | undefined {
  const match = nearest(word, known);
  if (match === undefined) return undefined;
  const slips = distance(fold(word.slice(0, MAX_QUOTED_CHARS)), fold(match));
  return slips <= Math.min(2, match.length / 2) ? match : undefined;
}

/** Escapes control characters, so that a file's text cannot drive the terminal that shows it. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cf}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

export const quote = (text: string): string =>
  `"${text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}...` : text}"`;

/** Ends a message about an unknown word with the likely one, or else with the choice. */
export function suggest(word: string, known: readonly string[]): string {
  const match = nearMiss(word, known);
  if (match) return `did you mean ${quote(match)}?`;
  return `use one of ${known.slice(0, 12).join(', ')}${known.length > 12 ? ', ...' : ''}`;
}
