import type { DiffHunk } from '@convoke/contracts';
import type { ChangeData, HunkData, RangeTokenNode } from 'react-diff-view';
import { visible } from './invisible';

const BOTH = ['new', 'old'] as const;
const NO_NEWLINE = ' (no newline at the end)';
const CRLF = ' (CRLF)';

/** A line of a diff. Only a removed one is on the old side. */
export interface DiffLine {
  side: 'old' | 'new';
  line: number;
  /** As it is in the file. */
  text: string;
}

/** Puts each removed line beside the one that replaces it. */
function zipped(changes: ChangeData[]): ChangeData[] {
  const rows: ChangeData[] = [];
  let [removed, next] = [[] as ChangeData[], 0];
  const flush = () => {
    rows.push(...removed.slice(next));
    [removed, next] = [[], 0];
  };
  for (const change of changes) {
    if (change.type === 'delete') removed.push(change);
    else {
      if (change.type === 'normal') flush();
      rows.push(...removed.slice(next, ++next), change);
      if (next >= removed.length) flush();
    }
  }
  flush();
  return rows;
}

/** Hunks as the diff component takes them, with what is invisible spelled out, and the places where it is. */
export function drawnHunks(given: DiffHunk[], sideBySide: boolean) {
  const lines = new Map<ChangeData, DiffLine>();
  const marks = { old: [] as RangeTokenNode[], new: [] as RangeTokenNode[] };
  // Line ends are worth a mark only where they differ. A last line may have none.
  const isCrlf = given.every(({ lines: all }) =>
    all.every((line, at) => line.endsWith('\r') || line.startsWith('\\') || all[at + 1]?.startsWith('\\')),
  );
  let hasInvisible = false;
  const hunks = given.map(({ old_start, new_start, lines: all }): HunkData => {
    const at = { old: old_start, new: new_start };
    const changes = all.flatMap((raw, index): ChangeData[] => {
      if (raw.startsWith('\\')) return [];
      const sides = raw[0] === '+' ? (['new'] as const) : raw[0] === '-' ? (['old'] as const) : BOTH;
      const mark = (type: string, start: number, length: number) => {
        for (const side of sides) marks[side].push({ type, lineNumber: at[side], start, length });
      };
      const text = raw.slice(1).replace(/\r$/, '');
      let content = visible(text, ({ start, length }) => {
        hasInvisible = true;
        mark('invisible', start, length);
      });
      const ending = all[index + 1]?.startsWith('\\')
        ? NO_NEWLINE
        : !isCrlf && raw.endsWith('\r')
          ? CRLF
          : '';
      if (ending) mark('ending', content.length, ending.length);
      content += ending;
      const [side] = sides;
      const change: ChangeData =
        sides === BOTH
          ? { type: 'normal', isNormal: true, content, oldLineNumber: at.old, newLineNumber: at.new }
          : side === 'new'
            ? { type: 'insert', isInsert: true, content, lineNumber: at.new }
            : { type: 'delete', isDelete: true, content, lineNumber: at.old };
      lines.set(change, { side, line: at[side], text });
      for (const each of sides) at[each]++;
      return [change];
    });
    const [oldLines, newLines] = [at.old - old_start, at.new - new_start];
    return {
      content: `@@ -${oldLines ? old_start : 0},${oldLines} +${newLines ? new_start : 0},${newLines} @@`,
      oldStart: old_start,
      newStart: new_start,
      oldLines,
      newLines,
      changes: sideBySide ? zipped(changes) : changes,
    };
  });
  return { hunks, lines, marks, hasInvisible: hasInvisible as boolean };
}
