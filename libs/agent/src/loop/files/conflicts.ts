import type { FileChange } from '@convoke/contracts';
import { taskFolder } from '@convoke/domain/board';
import {
  conflictKeptAt,
  conflictsIn,
  listConflicts,
  type Conflict,
  type FileHistory,
} from '@convoke/domain/workspaces';
import { isWithin, mergeEntries, sameEntry, type BlobStore, type Files } from '@convoke/workspace';
import type { Step } from '../step';
import type { Turn } from '../turn';

export const conflictsFolderOf = ({ run, actor }: Turn): string =>
  `${taskFolder(run.id, actor.task)}/conflicts`;

/** What the agent whose change has lost is told. */
export function describeConflict(turn: Turn, { path, keptAt }: Omit<Conflict, 'wasDelete'>): string {
  const yours = conflictKeptAt(keptAt)?.wasDelete
    ? `The version that you meant to delete is kept at ${keptAt}.`
    : `Your version is kept at ${keptAt}.`;
  return `Conflict: ${turn.scope.fromRoot(path)} was changed by a teammate, and their version stands. ${yours} Read the file again and redo your change, or delete the kept copy to give it up. Until then the run cannot complete.`;
}

/** For the end of a task's result, so that whoever delegated it can have them resolved. */
export function describeOwnConflicts(turn: Turn, { tree }: Files): string {
  const folder = conflictsFolderOf(turn);
  const own = tree.isFolder(folder) ? conflictsIn(tree).filter(({ keptAt }) => isWithin(keptAt, folder)) : [];
  return own.length > 0
    ? `\n\n[These changes conflict with a teammate's, and are not in: ${listConflicts(own)}. The run cannot complete until a worker has merged or deleted each kept copy.]`
    : '';
}

/** The loser was told. Another agent knows of a conflict if it began later and has read one of the two versions. */
function knowsOf({ turn, actor }: Step, history: FileHistory, { path, keptAt }: Conflict): boolean {
  if (isWithin(keptAt, conflictsFolderOf(turn))) return true;
  const { since, seen } = actor.files;
  const aroseIn = history.timelineOf(keptAt).at(-1)?.version ?? Infinity;
  return (since ?? 0) >= aroseIn && (Object.hasOwn(seen, path) || Object.hasOwn(seen, keptAt));
}

/**
 * Those of the kept copies that these changes make needless: the file now holds the lost change, or an agent that
 * knows of the conflict has rewritten the lines in dispute. An edit elsewhere in the file resolves nothing.
 */
export async function resolvedBy(
  step: Step,
  place: { store: BlobStore; prefix: string },
  history: FileHistory,
  open: string[],
  changes: FileChange[],
): Promise<string[]> {
  if (open.length === 0) return [];
  const byPath = new Map(changes.map((change) => [change.path, change]));
  const resolved: string[] = [];
  for (const conflict of open.flatMap((keptAt) => conflictKeptAt(keptAt) ?? [])) {
    const change = byPath.get(conflict.path);
    if (!change || byPath.has(conflict.keptAt)) continue;
    const lost = conflict.wasDelete ? null : (history.at(history.version).get(conflict.keptAt) ?? null);
    const merged = await mergeEntries(place, change.before, change.after, lost);
    const isRewritten = merged === undefined && !conflict.wasDelete && knowsOf(step, history, conflict);
    if (isRewritten || (merged !== undefined && sameEntry(merged, change.after)))
      resolved.push(conflict.keptAt);
  }
  return resolved;
}
