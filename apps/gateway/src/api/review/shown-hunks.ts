import { clip, MAX_DIFF_LINE_CHARS, MAX_DIFF_LINES, type DiffHunk, type FileDiff } from '@convoke/contracts';

const MAX_DIFF_CHARS = 2 ** 20;

/** As much of a diff as a page can draw. A line is masked before it is cut, so that no half of a credential is left. */
export function shownHunks(
  all: DiffHunk[],
  redact: (text: string) => string,
): Pick<FileDiff, 'hunks' | 'truncated'> {
  const hunks: DiffHunk[] = [];
  let [count, chars, truncated] = [0, 0, false];
  for (const hunk of all) {
    const lines: string[] = [];
    for (const line of hunk.lines) {
      if (++count > MAX_DIFF_LINES || chars > MAX_DIFF_CHARS)
        return { hunks: lines.length > 0 ? [...hunks, { ...hunk, lines }] : hunks, truncated: true };
      const masked = redact(line.slice(1));
      const text = clip(masked, MAX_DIFF_LINE_CHARS);
      truncated ||= text !== masked;
      chars += text.length;
      lines.push(line.charAt(0) + text);
    }
    hunks.push({ ...hunk, lines });
  }
  return { hunks, truncated };
}
