import { Problem, type FileEntry } from '@convoke/contracts';
import { TASK_ID } from '@convoke/domain/board';
import { entrySize, isWithin, streamEntry, type Files } from '@convoke/workspace';
import type { SandboxFiles, ToolContext, ToolResult } from '../tool';
import type { Source } from './line-stream';
import { readRecent } from './recent-reads';
import { fromSandbox, pathInSandbox } from './sandbox-fallback';
import { MAX_READ_BYTES } from './text';

const MAX_SANDBOX_FILES = 50_000;
const BOOKKEEPING = new RegExp(`^tasks/${TASK_ID.source}/(spec\\.md|meta\\.json)$`);

export interface FoundFile extends Source {
  path: string;
  /** Where it leads, if it is a link. */
  target?: string;
}

export const sourceOf = (files: Files, entry: FileEntry): Source => ({
  size: entrySize(entry),
  read: () => files.read(entry),
  mask: (text) => files.mask(text),
  stream: () => streamEntry(files.store, entry),
});

export const sourceInSandbox = (sandbox: SandboxFiles, path: string, size: number): Source => ({
  size,
  read: () => sandbox.read(path, MAX_READ_BYTES),
  stream: () => sandbox.stream(path),
});

/** The files at or under a path, in order. */
export interface Folder {
  /** Empty for the whole workspace. */
  path: string;
  files: FoundFile[];
  /** What the model must know of files that are not among them. */
  notes: string[];
}

const inOrder = (files: FoundFile[]) => files.sort((a, b) => (a.path < b.path ? -1 : 1));

/** Tasks' specs and records would crowd out the work itself, so they show only when `tasks/` is asked for. */
function workspaceFolder(files: Files, written: string): Folder {
  const folder = files.resolve(written);
  const found = [...files.tree.entries()]
    .filter(([path]) => isWithin(path, folder) && (folder !== '' || !BOOKKEEPING.test(path)))
    .map(([path, entry]) => ({
      path,
      ...sourceOf(files, entry),
      target: entry.type === 'link' ? entry.target : undefined,
      read: () => readRecent(files, entry),
    }));
  if (found.length === 0 && folder !== '')
    throw new Problem('not_found', `There is no folder "${written}". Leave the path out to see all files.`);
  return { path: folder, files: inOrder(found), notes: [] };
}

async function sandboxFolder(sandbox: SandboxFiles, folder: string): Promise<Folder | undefined> {
  const listed = await sandbox.list(folder, MAX_SANDBOX_FILES + 1);
  if (!listed) return undefined;
  const files = listed
    .slice(0, MAX_SANDBOX_FILES)
    .map(({ path, size }) => ({ path, ...sourceInSandbox(sandbox, path, size) }));
  const cut = `Only ${MAX_SANDBOX_FILES} of the files in ${folder} were looked at. Name a folder inside it.`;
  return {
    path: folder.replace(/\/$/, ''),
    files: inOrder(files),
    notes: listed.length > MAX_SANDBOX_FILES ? [cut] : [],
  };
}

/** Has `use` work on a folder of the workspace or, if there is none of that name, of the agent's sandbox. */
export async function withFolder(
  context: ToolContext,
  given: string | undefined,
  use: (folder: Folder) => Promise<string> | string,
): Promise<ToolResult> {
  const files = await context.files();
  const written = given === undefined || given === '/' ? '' : given;
  const elsewhere = pathInSandbox(files, written);
  const found =
    elsewhere &&
    (await fromSandbox(context, async (sandbox) => {
      const folder = await sandboxFolder(sandbox, elsewhere);
      return folder && { output: await use(folder) };
    }));
  return found || { output: await use(workspaceFolder(files, written)) };
}

export const withNotes = (lines: string[], notes: string[]): string =>
  [...lines, ...notes.map((note) => `[${note}]`)].join('\n');
