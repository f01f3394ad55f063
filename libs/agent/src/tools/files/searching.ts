import { setImmediate } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { megabytes } from '@convoke/workspace';
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { defineTool, EVERY_ROLE, type ToolContext } from '../tool';
import { withFolder, withNotes, type Folder, type FoundFile } from './folders';
import { globFilter } from './glob';
import { headOf, MAX_LINE_CHARS, MAX_WHOLE_TEXT_BYTES, streamLines } from './line-stream';
import { isPdf, pdfText } from './media';
import { isOfficeFile, mayBeOfficeFile, officeText } from './office';
import { parseQuery, type Query } from './query';
import { wholeNumber } from './reading';
import { SearchReport, type Match, type Part } from './search-report';
import { decode, linesOf, MAX_READ_BYTES } from './text';
import { withinTime } from './time-limit';

const MAX_CONTEXT_LINES = 20;
/** A pattern gets `PATTERN_TIMEOUT_MS` for this much text. Setting a timeout costs more than most files take. */
const BATCH_CHARS = 250_000;
const PATTERN_TIMEOUT_MS = 1000;
const GLOB_TIMEOUT_MS = 3000;
const SEARCH_TIMEOUT_MS = 60_000;
/** Each takes a second or so to convert, where a text file takes a tenth of a millisecond. */
const MAX_DOCUMENTS = 20;
const PARALLEL_READS = 16;

const schema = z.object({
  query: z.string().min(1).max(1000),
  path: z.string().optional().describe('A folder or a file'),
  glob: z.string().max(1000).optional().describe('Such as *.{ts,tsx} or !test'),
  ignore_case: z.boolean().optional().describe('True by default'),
  context: wholeNumber.describe('Lines around each match'),
});

function tooSlow(what: string): never {
  throw new Problem('invalid', `That ${what} takes too long to match. Use a simpler one.`);
}

/** Gathers lines from many files, and tries the query on them a batch at a time. */
class Matcher {
  private batch: (() => void)[] = [];
  private chars = 0;

  constructor(
    private readonly query: Query,
    private readonly report: SearchReport,
  ) {}

  async add(path: string, text: string): Promise<void> {
    // In a longer text, even a plain query needs the time limit.
    if (text.length <= BATCH_CHARS && !this.query.mayMatch(text)) return;
    const lines = linesOf(text);
    await this.addPart(path, { lines, offset: 0, start: 0, end: lines.length });
  }

  /** Holds only the lines at hand, and the context of those that come next. */
  async addStream(path: string, batches: AsyncIterable<string[]>): Promise<void> {
    const { context } = this.report;
    let part: Part = { lines: [], offset: 0, start: 0, end: 0 };
    for await (const batch of batches) {
      const dropped = Math.max(0, part.end - context);
      const lines = part.lines.slice(dropped).concat(batch);
      const start = part.end - dropped;
      part = { lines, offset: part.offset + dropped, start, end: Math.max(start, lines.length - context) };
      await this.addPart(path, part);
    }
    await this.addPart(path, { ...part, start: part.end, end: part.lines.length });
  }

  private async addPart(path: string, part: Part): Promise<void> {
    const { lines } = part;
    const matches: Match[] = [];
    for (let next = part.start; next < lines.length;) {
      const from = next;
      while (next < lines.length && this.chars < BATCH_CHARS)
        this.chars += (lines[next++] as string).length + 1;
      const to = next;
      this.batch.push(() => {
        for (let line = from; line < to; line++) {
          const at = this.query.indexIn(lines[line] as string);
          if (at >= 0) matches.push({ line, at });
        }
        if (to === lines.length) this.report.add(path, part, matches);
      });
      if (this.chars >= BATCH_CHARS) await this.flush();
    }
  }

  async flush(): Promise<void> {
    const { batch } = this;
    [this.batch, this.chars] = [[], 0];
    withinTime(
      PATTERN_TIMEOUT_MS,
      () => batch.forEach((match) => match()),
      () => tooSlow('pattern'),
    );
    // Other turns, and their leases, need the process too.
    await setImmediate();
  }
}

const TOO_LATE = `since the search's ${SEARCH_TIMEOUT_MS / 1000} seconds were over`;

/** The text of each file that has one, as `read_file` shows it, or its lines if it is large. The others are reported. */
async function* textsOf(
  files: FoundFile[],
  report: SearchReport,
  signal: AbortSignal,
): AsyncIterable<[string, string | AsyncIterable<string[]>]> {
  const deadlineMs = Date.now() + SEARCH_TIMEOUT_MS;
  const isLate = () => (signal.throwIfAborted(), Date.now() > deadlineMs);
  async function* linesIn(file: FoundFile, head: Buffer) {
    const tooLong = (line: number) =>
      report.skip(`past the first ${MAX_LINE_CHARS} characters of a line`, `${file.path}:${line + 1}`);
    let count = 0;
    for await (const lines of streamLines(file, head, tooLong)) {
      if (isLate()) return report.skip(TOO_LATE, `${file.path} from line ${count + 1}`);
      count += lines.length;
      yield lines;
    }
  }
  const begin = async (file: FoundFile) => {
    if (isLate()) report.skip(TOO_LATE, file.path);
    else return { file, head: await (file.size > MAX_WHOLE_TEXT_BYTES ? headOf(file) : file.read()) };
    return { file };
  };
  let documents = 0;
  for await (const { file, head } of pMapIterable(files, begin, { concurrency: PARALLEL_READS })) {
    if (!head) continue;
    const { path, size } = file;
    const isWhole = size <= MAX_WHOLE_TEXT_BYTES;
    if (!isPdf(head) && !(isWhole ? isOfficeFile : mayBeOfficeFile)(path, head)) {
      const text = decode(head);
      if (text === undefined) report.skip('binary', path);
      else yield [path, isWhole ? text : linesIn(file, head)];
    } else if (size > MAX_READ_BYTES) report.skip(`documents over ${megabytes(MAX_READ_BYTES)}`, path);
    else if (++documents > MAX_DOCUMENTS)
      report.skip(`past the first ${MAX_DOCUMENTS} PDF and Office files`, path);
    else {
      const text = await documentText(path, (!isWhole && (await file.read())) || head);
      if (text === undefined) report.skip('unreadable (read_file says why)', path);
      else yield [path, text];
    }
  }
}

const documentText = (path: string, bytes: Buffer): Promise<string | undefined> =>
  (isPdf(bytes) ? pdfText(bytes) : officeText(path, bytes)).catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    return undefined;
  });

async function search(folder: Folder, args: z.infer<typeof schema>, tool: ToolContext): Promise<string> {
  const { agent, signal } = tool;
  const { glob, context = 0 } = args;
  const all = folder.files.filter(({ target }) => target === undefined);
  const fits = glob ? globFilter(glob, folder.path) : undefined;
  const files = fits
    ? withinTime(
        GLOB_TIMEOUT_MS,
        () => all.filter(({ path }) => fits(path)),
        () => tooSlow('glob'),
      )
    : all;
  const query = parseQuery(args.query, args.ignore_case ?? true);
  const shown = await tool.files();
  const report = new SearchReport(Math.min(context, MAX_CONTEXT_LINES), (text) => shown.mask(text));
  const matcher = new Matcher(query, report);
  for await (const [path, text] of textsOf(files, report, signal))
    await (typeof text === 'string' ? matcher.add(path, text) : matcher.addStream(path, text));
  await matcher.flush();

  const none = report.lines.length === 0;
  const notes = [
    none && glob && files.length === 0 && `The glob fits none of the ${all.length} files.`,
    none && query.fault && `Searched as plain text: it is no regular expression (${query.fault}).`,
    none && args.query.includes('\n') && 'A match cannot span lines. Search for one of them.',
    !none && context > MAX_CONTEXT_LINES && `The context is cut to ${MAX_CONTEXT_LINES} lines.`,
    ...report.notes,
    ...folder.notes,
    folder.path === '' &&
      matchesTool(agent.allowed_tools, 'run_command') &&
      'Ignored folders, such as node_modules, are searched only when path names one.',
  ].filter((note) => typeof note === 'string' && note !== '') as string[];
  return withNotes(none ? ['No line matches.'] : report.lines, notes);
}

export const searchFiles = defineTool({
  name: 'search_files',
  description: 'Find lines that contain a text or match a regular expression.',
  schema,
  effect: 'read',
  roles: EVERY_ROLE,
  repeatable: true,
  run: (args, context) => withFolder(context, args.path, (folder) => search(folder, args, context)),
});
