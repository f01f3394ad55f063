import { clip, listOf } from '@convoke/contracts';
import { count, excerpt } from './text';

const MAX_MATCHES = 100;
const MAX_LINE_CHARS = 300;
/** With the notes, that is within a page. */
const MAX_SHOWN_CHARS = 13_000;
const MAX_NAMED_FILES = 8;
const MAX_NOTE_CHARS = 700;

export interface Match {
  /** From 0. */
  line: number;
  at: number;
}

/** Lines of a file, which has `offset` more before them. Those before `start` and from `end` on are only context. */
export interface Part {
  lines: string[];
  offset: number;
  start: number;
  end: number;
}

const named = (paths: string[]) => clip(listOf(paths, MAX_NAMED_FILES), MAX_NOTE_CHARS);

/** Prints matches as grep does until the page is full, and keeps count of all that it leaves out. */
export class SearchReport {
  readonly lines: string[] = [];
  private chars = 0;
  private shown = 0;
  private cutLines = 0;
  private printed: { path: string; line: number } | undefined;
  private readonly unshown = new Map<string, number>();
  private readonly skipped = new Map<string, string[]>();

  /** A line is masked before it is cut, since half a credential would no longer be recognised. */
  constructor(
    readonly context: number,
    private readonly mask: (text: string) => string,
  ) {}

  skip(why: string, path: string): void {
    if (!this.skipped.has(why)) this.skipped.set(why, []);
    this.skipped.get(why)?.push(path);
  }

  /** Takes the matches of one part of a file. Its parts come in order. */
  add(path: string, { lines, offset, end }: Part, matches: Match[]): void {
    const own = matches.filter(({ line }) => line < end);
    let printedTo = this.printed?.path === path ? this.printed.line - offset : -Infinity;
    const leaveOut = (index: number) =>
      void this.unshown.set(path, (this.unshown.get(path) ?? 0) + own.length - index);
    for (const [index, { line, at }] of own.entries()) {
      if (this.shown === MAX_MATCHES || this.unshown.size > 0) return leaveOut(index);
      const from = Math.max(0, line - this.context, printedTo + 1);
      const to = Math.min(line + this.context, (matches[index + 1]?.line ?? lines.length) - 1);
      const near = lines.slice(from, to + 1);
      const block = near.map((text, step) => {
        const [mark, column] = from + step === line ? [':', at] : ['-', 0];
        return `${path}${mark}${offset + from + step + 1}${mark} ${excerpt(this.mask(text), this.mask(text.slice(0, column)).length, MAX_LINE_CHARS)}`;
      });
      if (this.context > 0 && this.shown > 0 && from > printedTo + 1) block.unshift('--');
      this.chars += block.join('\n').length + 1;
      if (this.chars > MAX_SHOWN_CHARS && this.shown > 0) return leaveOut(index);
      this.lines.push(...block);
      this.cutLines += near.filter((text) => text.length > MAX_LINE_CHARS).length;
      this.shown++;
      printedTo = to;
      this.printed = { path, line: offset + to };
    }
  }

  get notes(): string[] {
    const unshown = [...this.unshown];
    const more = unshown.reduce((sum, [, matches]) => sum + matches, 0);
    const where = named(unshown.sort(([, a], [, b]) => b - a).map(([path, n]) => `${path} (${n})`));
    return [
      more > 0 &&
        `${count(more, 'more match', 'more matches')} in ${count(unshown.length, 'file')}: ${where}. Narrow the query, path or glob.`,
      this.cutLines > 0 && `${count(this.cutLines, 'long line')} cut at "…". read_file shows lines whole.`,
      ...[...this.skipped].map(([why, paths]) => `Not searched, ${why}: ${named(paths)}.`),
    ].filter((note) => note !== false);
  }
}
