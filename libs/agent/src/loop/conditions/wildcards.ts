/** Stands for text that is known only when a command runs, such as `$HOME`. No command can hold it. */
export const UNKNOWN = '\0';

export const hasWildcard = (glob: string): boolean => /[*?]/.test(glob);

/** What a glob has before its first wildcard. */
export const literalStart = (glob: string): string => glob.replace(/[*?].*/s, '');

/** `*` is any text, slashes and line breaks too, and `?` is one character. Only `*` matches what is unknown. */
export function fits(glob: string, text: string): boolean {
  const [first = '', ...rest] = glob.split('*');
  const last = rest.pop();
  if (last === undefined) return text.length === first.length && isAt(first, text, 0);
  const end = text.length - last.length;
  if (!isAt(first, text, 0) || !isAt(last, text, end)) return false;
  let at = first.length;
  for (const piece of rest) {
    while (at <= end && !isAt(piece, text, at)) at++;
    at += piece.length;
  }
  return at <= end;
}

/** Whether the text could fit, whatever its unknown parts turn out to be. */
export function couldFit(glob: string, text: string): boolean {
  if (!text.includes(UNKNOWN)) return fits(glob, text);
  const [pieces, known] = [glob.split('*'), text.split(UNKNOWN)];
  const [first = '', start = '', last = '', end = ''] = [pieces[0], known[0], pieces.at(-1), known.at(-1)];
  const ending = last.slice(Math.max(0, last.length - end.length));
  return isAt(first.slice(0, start.length), start, 0) && isAt(ending, end, end.length - ending.length);
}

function isAt(piece: string, text: string, at: number): boolean {
  if (at < 0 || at + piece.length > text.length) return false;
  for (let index = 0; index < piece.length; index++) {
    const found = text[at + index];
    if (found === UNKNOWN || (piece[index] !== '?' && piece[index] !== found)) return false;
  }
  return true;
}
