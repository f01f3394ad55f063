import { setImmediate } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import { matchesTool } from '@convoke/state';
import { megabytes } from '@convoke/workspace';
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { defineTool, type ToolContext } from '../../tool';
import { withFolder, withNotes, type Folder, type FoundFile } from './folders';
import { globFilter } from './glob';
import { isPdf, pdfText } from './media';
import { isOfficeFile, officeText } from './office';
import { parseQuery, type Query } from './query';
import { wholeNumber } from './reading';
import { SearchReport, type Match } from './search-report';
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
    const matches: Match[] = [];
    for (let next = 0; next < lines.length;) {
      const from = next;
      while (next < lines.length && this.chars < BATCH_CHARS)
        this.chars += (lines[next++] as string).length + 1;
      const to = next;
      this.batch.push(() => {
        for (let line = from; line < to; line++) {
          const at = this.query.indexIn(lines[line] as string);
          if (at >= 0) matches.push({ line, at });
        }
        if (to === lines.length) this.report.add(path, lines, matches);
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

/** The text of each file that has one, as `read_file` shows it. The others are reported. */
async function* textsOf(files: FoundFile[], report: SearchReport): AsyncIterable<[string, string]> {
  const deadlineMs = Date.now() + SEARCH_TIMEOUT_MS;
  const read = async (file: FoundFile) => {
    const isLate = Date.now() > deadlineMs;
    return { ...file, isLate, bytes: isLate || file.size > MAX_READ_BYTES ? undefined : await file.read() };
  };
  let documents = 0;
  for await (const { path, size, isLate, bytes } of pMapIterable(files, read, {
    concurrency: PARALLEL_READS,
  })) {
    if (isLate) report.skip(`since the search's ${SEARCH_TIMEOUT_MS / 1000} seconds were over`, path);
    else if (size > MAX_READ_BYTES) report.skip(`over ${megabytes(MAX_READ_BYTES)}`, path);
    if (!bytes) continue;
    const isDocument = isPdf(bytes) || isOfficeFile(path, bytes);
    if (isDocument && ++documents > MAX_DOCUMENTS) {
      report.skip(`past the first ${MAX_DOCUMENTS} PDF and Office files`, path);
      continue;
    }
    const text = isDocument ? await documentText(path, bytes) : decode(bytes);
    if (text === undefined) report.skip(isDocument ? 'unreadable (read_file says why)' : 'binary', path);
    else yield [path, text];
  }
}

const documentText = (path: string, bytes: Buffer): Promise<string | undefined> =>
  (isPdf(bytes) ? pdfText(bytes) : officeText(path, bytes)).catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    return undefined;
  });

async function search(
  folder: Folder,
  args: z.infer<typeof schema>,
  { agent, signal }: ToolContext,
): Promise<string> {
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
  const report = new SearchReport(Math.min(context, MAX_CONTEXT_LINES));
  const matcher = new Matcher(query, report);
  for await (const [path, text] of textsOf(files, report)) {
    signal.throwIfAborted();
    await matcher.add(path, text);
  }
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
  repeatable: true,
  run: (args, context) => withFolder(context, args.path, (folder) => search(folder, args, context)),
});
