import type { FileChange, FileEntry, FileWrite } from '@convoke/contracts';
import { entrySha256, sameEntry, sha256 } from './entries';
import { foldersAbove, isWithin } from './paths';
import type { FileTree } from './tree';

export interface Merge {
  writes: FileWrite[];
  /** `keptAt` holds the version that lost or, for a delete, the version that was to be deleted. */
  conflicts: { path: string; keptAt: string }[];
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
    const kept = after ?? change.before;
    // It was neither there before nor after, so the other side's file is all that there is.
    if (!kept) continue;
    const keptAt = `${asideFolder}/${versionOf(path, kept)}${after ? '' : '-deleted'}/${path}`;
    merge.writes.push([keptAt, kept]);
    merge.conflicts.push({ path, keptAt });
  }
  return merge;
}

const versionOf = (path: string, entry: FileEntry) =>
  sha256(`${path} ${entrySha256(entry) ?? JSON.stringify(entry)}`).slice(0, 8);
