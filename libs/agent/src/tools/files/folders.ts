import { Problem } from '@convoke/contracts';
import { TASK_ID } from '@convoke/state';
import { entrySize, isWithin, type Files } from '@convoke/workspace';
import type { SandboxFiles, ToolContext, ToolResult } from '../../tool';
import { readRecent } from './recent-reads';
import { fromSandbox, pathInSandbox } from './sandbox-fallback';
import { MAX_READ_BYTES } from './text';

const MAX_SANDBOX_FILES = 50_000;
const BOOKKEEPING = new RegExp(`^tasks/${TASK_ID.source}/(spec\\.md|meta\\.json)$`);

export interface FoundFile {
  path: string;
  size: number;
  /** Where it leads, if it is a link. */
  target?: string;
  /** Undefined if it has gone since it was listed. */
  read(): Promise<Buffer | undefined>;
}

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
      size: entrySize(entry),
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
    .map(({ path, size }) => ({ path, size, read: () => sandbox.read(path, MAX_READ_BYTES) }));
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
