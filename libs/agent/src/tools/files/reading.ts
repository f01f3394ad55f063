import { Script } from 'node:vm';
import { Problem, type FileEntry } from '@convoke/contracts';
import { clip, TASK_ID } from '@convoke/state';
import { entrySize, isWithin, megabytes, type Files } from '@convoke/workspace';
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { defineTool, type ToolResult } from '../../tool';
import { imageTypeOf, isPdf, MAX_IMAGE_BYTES, pdfText } from './media';
import { isBinary, linesOf, MAX_READ_BYTES, readBytes, textOf } from './text';

const PAGE_CHARS = 16_000;
const MAX_LISTED = 200;
const MAX_MATCHES = 100;
const MAX_MATCH_CHARS = 200;
/** A pattern can take exponential time, and would stall every turn in the process. */
const PATTERN_TIMEOUT_MS = 500;
const BOOKKEEPING = new RegExp(`^tasks/${TASK_ID.source}/(spec\\.md|meta\\.json)$`);

const positive = z.coerce.number().int().nonnegative().optional();

const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text file, a PDF or an image.',
  schema: z.object({
    path: z.string(),
    line: positive.describe('Where to start, in a long file'),
    column: positive,
  }),
  effect: 'read',
  repeatable: true,
  async run({ path, line, column }, context) {
    const files = await context.files();
    return { ...(await readPage(files, path, line, column)), saw: files.find(path).path };
  },
});

export async function readPage(
  files: Files,
  written: string,
  line?: number,
  column?: number,
): Promise<ToolResult> {
  const { path, entry } = files.find(written);
  const bytes = await readBytes(files, path, entry);
  const media_type = imageTypeOf(bytes);
  if (media_type && entry.type === 'blob') {
    if (bytes.length > MAX_IMAGE_BYTES)
      throw new Problem(
        'too_large',
        `${path} is an image of over ${megabytes(MAX_IMAGE_BYTES)}. Shrink it first.`,
      );
    return { output: `${path} is an image.`, images: [{ blob: entry.blob, media_type }] };
  }
  const lines = linesOf(isPdf(bytes) ? await pdfText(bytes) : textOf(path, bytes));
  if (lines.length === 0) return { output: '(The file is empty.)' };
  const first = (line || 1) - 1;
  const skipped = (column || 1) - 1;
  const opening = lines[first]?.slice(skipped);
  if (opening === undefined) throw new Problem('invalid', `${path} has only ${lines.length} lines.`);
  if (opening.length > PAGE_CHARS) {
    const part = clip(opening, PAGE_CHARS);
    return {
      output: `${part}\n[The line goes on: read again with line=${first + 1}, column=${skipped + part.length}]`,
    };
  }
  let page = opening;
  let next = first + 1;
  while (next < lines.length && page.length + (lines[next] as string).length < PAGE_CHARS)
    page += `\n${lines[next++]}`;
  const more =
    next < lines.length
      ? `\n[Lines ${first + 1} to ${next} of ${lines.length}. Read on with line=${next + 1}]`
      : '';
  return { output: page + more };
}

/** Tasks' specs and records would crowd out the work itself, so they show only when `tasks/` is asked for. */
function filesUnder(files: Files, written = ''): [string, FileEntry][] {
  const folder = files.resolve(written === '/' ? '' : written);
  const found = [...files.tree.entries()].filter(
    ([path]) => isWithin(path, folder) && (folder !== '' || !BOOKKEEPING.test(path)),
  );
  if (found.length === 0 && folder !== '')
    throw new Problem('not_found', `There is no folder "${written}". Leave the path out to see all files.`);
  return found.sort(([a], [b]) => (a < b ? -1 : 1));
}

const describe = ([path, entry]: [string, FileEntry]) =>
  entry.type === 'link' ? `${path} -> ${entry.target}` : `${path} (${entrySize(entry)} bytes)`;

const listFiles = defineTool({
  name: 'list_files',
  description: 'List the files in the workspace, or in one folder.',
  schema: z.object({ path: z.string().optional() }),
  effect: 'read',
  repeatable: true,
  async run({ path }, context) {
    const files = await context.files();
    const found = filesUnder(files, path);
    if (found.length <= MAX_LISTED)
      return { output: found.map(describe).join('\n') || 'The workspace is empty.' };
    const depth = files.resolve(path === '/' ? '' : (path ?? '')).length + 1;
    const counts = new Map<string, number>();
    for (const each of found) {
      const slash = each[0].indexOf('/', depth);
      const name = slash < 0 ? describe(each) : each[0].slice(0, slash + 1);
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    const lines = [...counts].map(([name, count]) =>
      name.endsWith('/') ? `${name} (${count} files)` : name,
    );
    return { output: `${lines.join('\n')}\n[${found.length} files. List a folder to see inside it.]` };
  },
});

const MATCHING_LINES = new Script(
  'lines.flatMap((line, index) => (line.toLowerCase().includes(words) || pattern?.test(line) ? [index] : []))',
);

function matcherFor(query: string): (lines: string[]) => number[] {
  const context = { words: query.toLowerCase(), lines: [''], pattern: undefined as RegExp | undefined };
  try {
    context.pattern = new RegExp(query, 'i');
  } catch {
    // "parse(" is no pattern, and is found as plain text.
  }
  return (lines) => {
    try {
      return MATCHING_LINES.runInNewContext(Object.assign(context, { lines }), {
        timeout: PATTERN_TIMEOUT_MS,
      }) as number[];
    } catch {
      throw new Problem('invalid', 'That pattern takes too long to match. Use a simpler one.');
    }
  };
}

const searchFiles = defineTool({
  name: 'search_files',
  description: 'Find lines that contain a text or match a regular expression, in any letter case.',
  schema: z.object({ query: z.string().min(1).max(1000), path: z.string().optional() }),
  effect: 'read',
  repeatable: true,
  async run({ query, path: folder }, context) {
    const files = await context.files();
    const readable = filesUnder(files, folder).filter(
      ([, entry]) => entry.type !== 'link' && entrySize(entry) <= MAX_READ_BYTES,
    );
    const matching = matcherFor(query);
    const found: string[] = [];
    for await (const [path, bytes] of pMapIterable(
      readable,
      async ([each, entry]) => [each, await files.read(entry)] as const,
      { concurrency: 8 },
    )) {
      context.signal.throwIfAborted();
      if (isBinary(bytes)) continue;
      const lines = linesOf(bytes.toString());
      for (const index of matching(lines)) {
        if (found.length === MAX_MATCHES)
          return { output: `${found.join('\n')}\n[There are more. Narrow the query or the path.]` };
        found.push(`${path}:${index + 1}: ${clip((lines[index] as string).trim(), MAX_MATCH_CHARS)}`);
      }
    }
    return { output: found.join('\n') || 'No line matches.' };
  },
});

export const readTools = [readFile, listFiles, searchFiles];
