import { listOf, Problem } from '@convoke/contracts';
import { endsLinesWithCr, excerpt, linesOf, MAX_READ_BYTES, numbered } from '../text';
import { withinTime } from '../time-limit';
import { findMatches, withoutLineNumbers, type Replacement } from './match';
import { nearestLine } from './nearest';

const MATCH_TIMEOUT_MS = 3000;
const NEAREST_TIMEOUT_MS = 1000;
const MAX_SHOWN_LINES = 30;
const MAX_LINE_CHARS = 400;
const MAX_NAMED_LINES = 20;
/** A shorter `new` is often in a file by chance. */
const MIN_TELLING_CHARS = 20;

export interface Edit {
  old: string;
  new: string;
  replace_all?: boolean;
}

/** The numbers of the lines in which these ascending offsets lie. */
function lineNumbers(text: string, offsets: number[]): number[] {
  let [line, next] = [1, text.indexOf('\n')];
  return offsets.map((offset) => {
    for (; next >= 0 && next < offset; next = text.indexOf('\n', next + 1)) line++;
    return line;
  });
}

/** A long line is shown from where it resembles its line of `like`. */
function show(lines: string[], first: number, like: string[]): string {
  const shown = lines.slice(first, first + Math.min(like.length, MAX_SHOWN_LINES));
  return shown
    .map((line, index) => {
      const pieces = like[index]?.trim().match(/.{12}/g) ?? [];
      const at = pieces
        .slice(0, 20)
        .map((piece) => line.indexOf(piece))
        .find((each) => each >= 0);
      return numbered(first + index, excerpt(line, at ?? 0, MAX_LINE_CHARS));
    })
    .join('\n');
}

function describeMiss(path: string, text: string, edit: Edit): string {
  const lines = linesOf(text);
  const [unnumbered] = withoutLineNumbers(edit.old, edit.new) ?? [edit.old];
  const old = linesOf(unnumbered.replace(/^[\r\n]+/, ''));
  const first = withinTime(
    NEAREST_TIMEOUT_MS,
    () => nearestLine(lines, old),
    () => undefined,
  );
  const isDone =
    edit.new.trim().length >= MIN_TELLING_CHARS && !edit.old.includes(edit.new) && text.includes(edit.new);
  const miss = `"old" does not occur in ${path}.${isDone ? ' "new" does, so the edit may be made already.' : ''}`;
  if (first === undefined) return `${miss} Read the file, and copy the text exactly.`;
  const differing = Math.max(
    0,
    old.findIndex((line, index) => line !== lines[first + index]),
  );
  const skipped = differing < MAX_SHOWN_LINES ? 0 : differing - 3;
  return `${miss} The nearest match first differs in line ${Math.min(first + differing + 1, lines.length)}:\n${show(lines, first + skipped, old.slice(skipped))}\n[Copy the text exactly, without the line numbers.]`;
}

function replaced(path: string, text: string, found: Replacement[]): { text: string; places: number } {
  const pieces: string[] = [];
  let [done, length] = [0, text.length];
  for (const { start, end, text: piece } of found) {
    if (start < done) continue;
    pieces.push(text.slice(done, start) + piece);
    length += piece.length - (end - start);
    done = end;
  }
  if (length > MAX_READ_BYTES)
    throw new Problem('too_large', `The edit would make ${path} ${length} characters long. Replace less.`);
  return { text: pieces.join('') + text.slice(done), places: pieces.length };
}

/** A file's text after an edit, and what the model is told. Nothing outside the matches changes. */
export function applyEdit(path: string, file: string, edit: Edit): { text: string; output: string } {
  if (endsLinesWithCr(file)) {
    const { text, output } = applyEdit(path, file.replaceAll('\r', '\n'), edit);
    return { text: text.replace(/\r?\n/g, '\r'), output };
  }
  const [mark, original] = file.startsWith('\uFEFF') ? ['\uFEFF', file.slice(1)] : ['', file];
  const [old = '', replacement = ''] = [edit.old, edit.new].map((text) =>
    mark ? text.replace(/^\uFEFF/, '') : text,
  );
  const { found, overlooked } = withinTime(
    MATCH_TIMEOUT_MS,
    () => findMatches(original, old, replacement),
    () => {
      throw new Problem(
        'invalid',
        `Finding "old" in ${path} takes too long. Give a shorter or rarer piece, or use a command.`,
      );
    },
  );
  const [first] = found;
  if (!first) throw new Problem('invalid', describeMiss(path, original, edit));
  const lines = lineNumbers(
    original,
    found.map(({ start }) => start),
  );
  const apart = overlooked.length > 0 ? `apart from ${overlooked.join(' and ')}` : '';
  if (found.length > 1 && !edit.replace_all) {
    const named = [...new Set(lines)].map(String);
    throw new Problem(
      'invalid',
      `"old" occurs ${found.length} times in ${path}${apart && ` ${apart}`}, at line${named.length > 1 ? 's' : ''} ${listOf(named, MAX_NAMED_LINES)}. Include more of the text around it, or set replace_all.`,
    );
  }

  const { text, places } = replaced(path, original, found);
  if (text === original)
    return { text: file, output: `${path} is unchanged: "new" is what it holds already.` };
  const edited = `Edited ${path}${places > 1 ? ` in ${places} places` : ''}.`;
  if (!apart) return { text: mark + text, output: edited };
  const now = show(linesOf(text), (lines[0] ?? 1) - 1, linesOf(first.text));
  return {
    text: mark + text,
    output: `${edited} The match was not exact: "old" was found ${apart}.${now && ` It now reads:\n${now}`}`,
  };
}
