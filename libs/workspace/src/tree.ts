import type { FileChange, FileEntry } from '@convoke/contracts';
import { sameEntry } from './entries';
import { foldersAbove } from './paths';

/** One version of a workspace. A folder exists for as long as a file lies under it. */
export interface FileTree {
  get(path: string): FileEntry | undefined;
  isFolder(path: string): boolean;
  entries(): Iterable<[string, FileEntry]>;
}

export function treeOf(files: ReadonlyMap<string, FileEntry>): FileTree {
  let folders: Set<string> | undefined;
  return {
    get: (path) => files.get(path),
    isFolder: (path) =>
      (folders ??= new Set(['', ...[...files.keys()].flatMap((each) => [...foldersAbove(each)])])).has(path),
    entries: () => files.entries(),
  };
}

export function diffTrees(from: FileTree, to: FileTree): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, before] of from.entries()) if (!to.get(path)) changes.push({ path, before, after: null });
  for (const [path, after] of to.entries()) {
    const before = from.get(path) ?? null;
    if (!sameEntry(before, after)) changes.push({ path, before, after });
  }
  return changes;
}
