import type { FileChange, FileEntry } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import { taskWrites, type FileHistory } from '@convoke/domain/workspaces';
import { mergeEntries, type BlobStore } from '@convoke/workspace';
import type { Step } from '../step';

export const MAX_SEEN_FILES = 100;

export function see(actor: Actor, path: string, version: number): void {
  const others = Object.entries(actor.files.seen).filter(([each]) => each !== path);
  actor.files.seen = Object.fromEntries([...others.slice(1 - MAX_SEEN_FILES), [path, version]]);
}

const versionSeen = ({ files }: Actor, path: string) =>
  (Object.hasOwn(files.seen, path) ? files.seen[path] : files.since) ?? 0;

/** Only tasks outside a worktree write side by side. */
const hasTeammates = ({ task, worktree }: Actor) => Boolean(task) && !worktree;

/** Whether the agent knows all that a file holds. To edit some lines of it is not to see the others. */
export const knowsFile = (actor: Actor, history: FileHistory, path: string): boolean =>
  !hasTeammates(actor) || (history.timelineOf(path).at(-1)?.version ?? 0) <= versionSeen(actor, path);

/**
 * What the agent believes a file holds: the version that it last saw, with its own changes since. To overwrite
 * anything else would lose a teammate's work.
 */
export async function lastSeen(
  { turn, actor }: Step,
  place: { store: BlobStore; prefix: string },
  history: FileHistory,
  { path, before }: FileChange,
): Promise<FileEntry | null> {
  const seenAt = versionSeen(actor, path);
  let believed = history.at(seenAt).get(path) ?? null;
  if (!hasTeammates(actor))
    return !Object.hasOwn(actor.files.seen, path) && actor.files.changed.includes(path) ? before : believed;
  const later = history.timelineOf(path).filter(({ version }) => version > seenAt);
  if (later.length === 0) return believed;
  const writes = await turn.services.bus.read.items(taskWrites(turn.run.id));
  const own = new Set(writes.flatMap(({ version, task }) => (task === actor.task ? [version] : [])));
  let written = believed;
  for (const { version, value } of later) {
    if (own.has(version)) {
      const redone = await mergeEntries(place, written, value, believed);
      if (redone !== undefined) believed = redone;
    }
    written = value;
  }
  return believed;
}
