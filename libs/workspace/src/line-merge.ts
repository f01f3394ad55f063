import { diffLines } from 'diff';

const COMPARE_TIMEOUT_MS = 500;

/** Puts `text` in place of the base's characters from `start` to `end`. */
interface Edit {
  start: number;
  end: number;
  text: string;
}

function editsBetween(base: string, changed: string): Edit[] | undefined {
  const parts = diffLines(base, changed, { timeout: COMPARE_TIMEOUT_MS });
  if (!parts) return undefined;
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (edits.at(-1)?.end !== at) edits.push({ start: at, end: at, text: '' });
      const edit = edits.at(-1) as Edit;
      if (added) edit.text += value;
      else edit.end += value.length;
    }
    if (!added) at += value.length;
  }
  return edits;
}

/** Both sides' changes to `base`. Undefined if they differ on the same or on neighbouring lines, as in git. */
export function mergeLines(base: string, ours: string, theirs: string): string | undefined {
  const [mine, other] = [editsBetween(base, ours), editsBetween(base, theirs)];
  if (!mine || !other) return undefined;
  let merged = '';
  let last: Edit | undefined;
  for (const edit of [...mine, ...other].sort((a, b) => a.start - b.start)) {
    if (last?.start === edit.start && last.end === edit.end && last.text === edit.text) continue;
    if (last && edit.start <= last.end) return undefined;
    merged += base.slice(last?.end ?? 0, edit.start) + edit.text;
    last = edit;
  }
  return merged + base.slice(last?.end ?? 0);
}
