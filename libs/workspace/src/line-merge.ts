import { diffArrays } from 'diff';

/** Only texts whose lines are thoroughly reordered take this long. They count as a conflict. */
const COMPARE_TIMEOUT_MS = 2000;

/** Puts `lines` in place of the base's lines from `start` to before `end`. */
interface Edit {
  start: number;
  end: number;
  lines: string;
}

/** The places of those of `lines` that `other` has too. */
function placesOfShared(lines: string[], other: string[]): number[] {
  const wanted = new Set(other);
  return [...lines.keys()].filter((place) => wanted.has(lines[place] as string));
}

/** A line that only one text has can match nothing. Leaving those out keeps a large rewrite from taking quadratic time. */
function editsBetween(base: string[], changed: string[]): Edit[] | undefined {
  const [old, fresh] = [placesOfShared(base, changed), placesOfShared(changed, base)];
  const parts = diffArrays(
    old.map((place) => base[place]),
    fresh.map((place) => changed[place]),
    { timeout: COMPARE_TIMEOUT_MS },
  );
  if (!parts) return undefined;
  const edits: Edit[] = [];
  let [start, from] = [0, 0];
  const matchAt = (end: number, to: number) => {
    if (end > start || to > from) edits.push({ start, end, lines: changed.slice(from, to).join('') });
    [start, from] = [end + 1, to + 1];
  };
  let [inOld, inFresh] = [0, 0];
  for (const { added, removed, count } of parts) {
    if (added) inFresh += count;
    else if (removed) inOld += count;
    else for (let n = 0; n < count; n++) matchAt(old[inOld++] as number, fresh[inFresh++] as number);
  }
  matchAt(base.length, changed.length);
  return edits;
}

/** Both sides' changes to `base`. Undefined if they differ on the same or on neighbouring lines, as in git. */
export function mergeLines(base: string, ours: string, theirs: string): string | undefined {
  const pattern = base.includes('\n') || !base.includes('\r') ? /[^\n]*\n|[^\n]+/g : /[^\r]*\r|[^\r]+/g;
  const linesOf = (text: string): string[] => text.match(pattern) ?? [];
  const lines = linesOf(base);
  const [mine, other] = [editsBetween(lines, linesOf(ours)), editsBetween(lines, linesOf(theirs))];
  if (!mine || !other) return undefined;
  let merged = '';
  let last: Edit | undefined;
  for (const edit of [...mine, ...other].sort((a, b) => a.start - b.start)) {
    if (last?.start === edit.start && last.end === edit.end && last.lines === edit.lines) continue;
    if (last && edit.start <= last.end) return undefined;
    merged += lines.slice(last?.end ?? 0, edit.start).join('') + edit.lines;
    last = edit;
  }
  return merged + lines.slice(last?.end ?? 0).join('');
}
