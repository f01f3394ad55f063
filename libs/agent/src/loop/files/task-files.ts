import type { Bus } from '@convoke/bus';
import { taskHasEnded, type FileEntry } from '@convoke/contracts';
import { tasks, type Task } from '@convoke/domain/board';
import { isInTaskFolder, taskWrites, type FileHistory } from '@convoke/domain/workspaces';
import { mergeEntries, treeOf, type Files, type FileTree } from '@convoke/workspace';

/** Versions of the workspace, each with the task that wrote it. */
export type Versions = Map<number, string>;

/** Tasks share one workspace. This sorts its versions by what they are to one task. The rest are accepted work. */
export interface Authorship {
  /** By the task, or by those that it delegated. */
  own: Versions;
  /** By other tasks that are not accepted. */
  unfinished: Versions;
  /** By tasks that had failed or been cancelled before this one began, so that it may have built on them. */
  abandoned: Versions;
}

export async function authorshipFor(bus: Bus, run: string, id: string): Promise<Authorship> {
  const [writes, all] = await Promise.all([bus.read.items(taskWrites(run)), bus.read.all(tasks, run)]);
  const byId = new Map(all.map((task) => [task.id, task]));
  const chain = (first: string, link: 'parent' | 'continues') => {
    const ids: string[] = [];
    for (let each: string | null | undefined = first; each; each = byId.get(each)?.[link]) ids.push(each);
    return ids;
  };
  const foundation = new Set(chain(id, 'parent').flatMap((each) => chain(each, 'continues')));
  const startVersion = byId.get(id)?.base_version ?? 0;
  const sorted: Authorship = { own: new Map(), unfinished: new Map(), abandoned: new Map() };
  for (const { version, task } of writes) {
    const { status, actor } = byId.get(task) as Task;
    const isOver = taskHasEnded(status) || (status === 'blocked' && !actor);
    if (chain(task, 'parent').includes(id)) sorted.own.set(version, task);
    else if (status === 'completed') continue;
    else if (chain(id, 'continues').includes(task)) sorted.own.set(version, task);
    else if (foundation.has(task)) continue;
    else sorted[isOver && version <= startVersion ? 'abandoned' : 'unfinished'].set(version, task);
  }
  return sorted;
}

/** The paths that these versions wrote, as far as they are the project's. */
export const pathsWrittenIn = (history: FileHistory, versions: Versions): string[] =>
  [...new Set([...versions.keys()].flatMap((version) => history.pathsWrittenIn(version)))].filter(
    (path) => !isInTaskFolder(path),
  );

/** The whole workspace at the version of `files`, as if the versions in `undone` had never been written. */
export async function treeWithout(history: FileHistory, files: Files, undone: Versions): Promise<FileTree> {
  const tree = history.at(files.version);
  if (undone.size === 0) return tree;
  const entries = new Map(tree.entries());
  for (const path of pathsWrittenIn(history, undone)) {
    let written: FileEntry | null = null;
    let kept: FileEntry | null = null;
    for (const { version, value } of history.timelineOf(path)) {
      if (version > files.version) break;
      if (!undone.has(version)) {
        const redone: FileEntry | null | undefined = await mergeEntries(files, written, value, kept);
        // An edit that cannot be moved to the other version stays whole.
        kept = redone === undefined ? value : redone;
      }
      written = value;
    }
    if (kept) entries.set(path, kept);
    else entries.delete(path);
  }
  return treeOf(entries);
}
