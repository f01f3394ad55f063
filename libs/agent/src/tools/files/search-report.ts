import { clip, listOf } from '@convoke/state';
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

const named = (paths: string[]) => clip(listOf(paths, MAX_NAMED_FILES), MAX_NOTE_CHARS);

/** Prints matches as grep does until the page is full, and keeps count of all that it leaves out. */
export class SearchReport {
  readonly lines: string[] = [];
  private chars = 0;
  private shown = 0;
  private cutLines = 0;
  private readonly unshown = new Map<string, number>();
  private readonly skipped = new Map<string, string[]>();

  constructor(private readonly context: number) {}

  skip(why: string, path: string): void {
    if (!this.skipped.has(why)) this.skipped.set(why, []);
    this.skipped.get(why)?.push(path);
  }

  /** Takes all the matches of one file. */
  add(path: string, lines: string[], matches: Match[]): void {
    let printedTo = -1;
    for (const [index, { line, at }] of matches.entries()) {
      if (this.shown === MAX_MATCHES || this.unshown.size > 0) {
        this.unshown.set(path, matches.length - index);
        return;
      }
      const from = Math.max(line - this.context, printedTo + 1);
      const to = Math.min(line + this.context, (matches[index + 1]?.line ?? lines.length) - 1);
      const near = lines.slice(from, to + 1);
      const block = near.map((text, offset) => {
        const [mark, column] = from + offset === line ? [':', at] : ['-', 0];
        return `${path}${mark}${from + offset + 1}${mark} ${excerpt(text, column, MAX_LINE_CHARS)}`;
      });
      if (this.context > 0 && this.shown > 0 && (index === 0 || from > printedTo + 1)) block.unshift('--');
      this.chars += block.join('\n').length + 1;
      if (this.chars > MAX_SHOWN_CHARS && this.shown > 0) {
        this.unshown.set(path, matches.length - index);
        return;
      }
      this.lines.push(...block);
      this.cutLines += near.filter((text) => text.length > MAX_LINE_CHARS).length;
      this.shown++;
      printedTo = to;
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
