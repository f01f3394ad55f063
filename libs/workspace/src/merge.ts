import type { FileChange, FileEntry, FileWrite } from '@convoke/contracts';
import { entrySha256, sameEntry, sha256 } from './entries';
import { foldersAbove, isWithin } from './paths';
import type { FileTree } from './tree';

export interface Merge {
  writes: FileWrite[];
  /** `keptAt` is null for a delete, which has nothing to keep. */
  conflicts: { path: string; keptAt: string | null }[];
}

/** Applies changes that were made to an earlier version. Where `head` has moved too, it wins, and the loser is kept aside. */
export function mergeChanges(head: FileTree, changes: FileChange[], asideFolder: string): Merge {
  const fresh = changes.filter(({ path, after }) => !sameEntry(head.get(path), after));
  const applies = ({ path, before }: FileChange) => sameEntry(head.get(path), before);
  const deleted = new Set(fresh.filter((change) => !change.after && applies(change)).map(({ path }) => path));
  const stays = (path: string) => head.get(path) !== undefined && !deleted.has(path);
  // One name cannot be both a file and a folder.
  const collides = (path: string) =>
    [...foldersAbove(path)].some(stays) ||
    (head.isFolder(path) && [...head.entries()].some(([each]) => isWithin(each, path) && stays(each)));

  const merge: Merge = { writes: [], conflicts: [] };
  for (const change of fresh) {
    const { path, after } = change;
    if (applies(change) && !(after && collides(path))) {
      merge.writes.push([path, after]);
      continue;
    }
    const keptAt = after && `${asideFolder}/${versionOf(after)}/${path}`;
    if (keptAt) merge.writes.push([keptAt, after]);
    merge.conflicts.push({ path, keptAt });
  }
  return merge;
}

const versionOf = (entry: FileEntry) => (entrySha256(entry) ?? sha256(JSON.stringify(entry))).slice(0, 8);
