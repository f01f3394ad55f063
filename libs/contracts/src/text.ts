/** Cuts text to `max` characters, never inside a surrogate pair. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  return `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Keeps the start and the end of a long text, which is where commands say what matters. */
export function clipMiddle(text: string, max: number): string {
  if (text.length <= max) return text;
  const half = Math.floor(max / 2);
  const tail = text.slice(-half).replace(/^[\udc00-\udfff]/, '');
  return `${clip(text, half)}\n[${text.length - 2 * half} characters left out]\n${tail}`;
}

export const oneLine = (text: string, max: number): string =>
  clip(
    text
      .slice(0, 4 * max)
      .replace(/\s+/g, ' ')
      .trim(),
    max,
  );

/** "a, b, c and 4 more" */
export function listOf(items: readonly string[], max: number, separator = ', '): string {
  const shown = items.slice(0, max).join(separator);
  return items.length > max ? `${shown}${separator}and ${items.length - max} more` : shown;
}

/** One word of a shell command, whatever it holds. */
export const shellWord = (word: string): string =>
  /^[\w./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** "1 task", "1,200 tasks" */
export const plural = (n: number, noun: string): string =>
  `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
