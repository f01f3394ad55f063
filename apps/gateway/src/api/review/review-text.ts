import { clip, plural, spelledOut, type Review, type ReviewComment } from '@convoke/contracts';

const MAX_QUOTE_CHARS = 300;

/** The quote is the file's text and not the reviewer's, so it is held to one marked line. */
function describe({ path, side, line, quote, text }: ReviewComment): string {
  const quoted = spelledOut(clip(quote.replace(/\r$/, ''), MAX_QUOTE_CHARS)).replace(
    /[\n\p{Zl}\p{Zp}]/gu,
    ' ',
  );
  const place = side === 'old' ? `removed line ${line} (numbered as before the change)` : `line ${line}`;
  return `${path}, ${place}:\n> ${quoted}\n${text.trim()}`;
}

const inReadingOrder = (a: ReviewComment, b: ReviewComment) =>
  a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1;

/** A review as the one message that the run's top agent gets. Its first line is the follow-up's title. */
export function reviewText(reviewer: string, { summary, comments }: Review): string {
  const count = plural(comments.length, 'comment');
  return [
    `Address ${reviewer}'s review of your changes${comments.length > 0 ? ` (${count})` : ''}.`,
    summary,
    ...comments.toSorted(inReadingOrder).map(describe),
    comments.length > 0 &&
      'Each comment follows the line that it is about, quoted after ">". If a line has moved, find it by its text. Say what was done about each.',
  ]
    .filter(Boolean)
    .join('\n\n');
}
