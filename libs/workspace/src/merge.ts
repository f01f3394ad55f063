import type { FileChange, FileEntry, FileWrite } from '@convoke/contracts';
import { contentKey, sameEntry, sha256 } from './entries';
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
  // A moved file stays where it was if it cannot arrive. That can keep another from arriving.
  const staying = new Set<string>();
  for (;;) {
    const merge = mergeWithout(staying, head, fresh, asideFolder);
    const lost = new Set(merge.conflicts.map(({ path }) => path));
    const unarrived = new Set(
      fresh.flatMap(({ path, after }) => (after && lost.has(path) ? [contentKey(after)] : [])),
    );
    const sources = fresh.filter(
      ({ path, before, after }) => before && !after && !lost.has(path) && unarrived.has(contentKey(before)),
    );
    if (sources.length === 0) return merge;
    for (const { path } of sources) staying.add(path);
  }
}

function mergeWithout(staying: Set<string>, head: FileTree, fresh: FileChange[], asideFolder: string): Merge {
  const applies = ({ path, before }: FileChange) => !staying.has(path) && sameEntry(head.get(path), before);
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

const versionOf = (path: string, entry: FileEntry) => sha256(`${path} ${contentKey(entry)}`).slice(0, 8);
