import { MAX_ATTACHMENTS, type FileChange, type FileEntry, type FileWrite } from '@convoke/contracts';
import {
  journals,
  listOf,
  runWorkspaces,
  TASK_FILES,
  TASK_ID,
  taskFolder,
  taskWrites,
  type Actor,
  type FileHistory,
} from '@convoke/state';
import { mergeChanges } from '@convoke/workspace';
import { pathMatcher } from './protected-paths';
import type { Identity, ToolResult } from './tool';
import type { Step } from './turn';

const MAX_SEEN_FILES = 100;
const MAX_REPORTED_FILES = 200;
const MAX_NAMED_PATHS = 10;
const IN_TASK_FOLDER = new RegExp(`^(tasks/${TASK_ID.source})(?:/(.*))?$`);

const isAuthored = (entry: FileEntry | null | undefined) =>
  entry != null && entry.type !== 'text' && entry.authored === true;
const authored = (entry: FileEntry | null, flag: boolean): FileEntry | null =>
  entry === null || entry.type === 'text' ? entry : { ...entry, authored: flag || undefined };

/** Returns why this actor may not change a path, if it may not. */
function rightsOf({ turn, actor }: Step): (path: string) => string | undefined {
  const own = taskFolder(turn.run.id, actor.task);
  const isProtected = pathMatcher(turn.task?.protected ?? []);
  return (path) => {
    const [, folder, inner = ''] = IN_TASK_FOLDER.exec(path) ?? [];
    if (actor.kind === 'reviewer') return 'a review changes no files';
    if (turn.snapshot.repository && /(^|\/)\.git(\/|$)/i.test(path)) return "that is git's own data";
    if (turn.scope.toRoot(path) === undefined) return "that is another team's space";
    if (path === 'tasks' || (folder && folder !== own)) return "that is another task's folder";
    if (folder && ['', ...TASK_FILES].includes(inner.split('/')[0] as string))
      return 'the runtime writes that; your reply becomes result.md';
    if (turn.agent.read_only && !folder) return `you are read-only, and may write only in ${own}/`;
    return isProtected(path) ? 'your task protects that path' : undefined;
  };
}

/** Work on a repository can rightly make any number of files. */
export const maxFilesOf = ({ snapshot, team }: Identity): number =>
  snapshot.repository ? MAX_ATTACHMENTS : team.workspace.max_files;

function see(actor: Actor, path: string, version: number): void {
  const others = Object.entries(actor.files.seen).filter(([each]) => each !== path);
  actor.files.seen = Object.fromEntries([...others.slice(1 - MAX_SEEN_FILES), [path, version]]);
}

/** What the agent believes a file holds. To overwrite anything else would lose a teammate's work. */
function lastSeen(actor: Actor, history: FileHistory, { path, before }: FileChange): FileEntry | null {
  const version = Object.hasOwn(actor.files.seen, path) ? actor.files.seen[path] : undefined;
  if (version === undefined && actor.files.changed.includes(path)) return before;
  return history.at(version ?? actor.files.since ?? 0).get(path) ?? null;
}

/**
 * Records a step's changes to files with its result: within the agent's rights and the workspace's limit,
 * and merged with what others have changed meanwhile. Returns what the agent must be told.
 */
export async function recordChanges(
  step: Step,
  result: ToolResult & { version?: number },
  { overwrites, kept }: { overwrites: boolean; kept?: FileChange },
): Promise<{ notes: string[]; allLost: boolean; version?: number }> {
  const { turn, change, actor } = step;
  const { changes = [], saw, version } = result;
  if (saw && version !== undefined) see(actor, turn.scope.toRoot(saw) ?? saw, version);
  if (changes.length === 0 && !kept) return { notes: [], allLost: false };

  const workspace = await change.require(runWorkspaces(turn.run.id));
  const history = await turn.services.workspaces.open(turn.run.id);
  const headVersion = history.version;
  const head = history.at(headVersion);
  const maxFiles = maxFilesOf(turn);
  const refusalOf = rightsOf(step);
  const refused = new Map<string, string[]>();
  const allowed: FileChange[] = [];
  let room = maxFiles - workspace.authored;
  // Deletes go first, since they make room.
  for (const each of changes.toSorted((a, b) => Number(a.after !== null) - Number(b.after !== null))) {
    const path = turn.scope.toRoot(each.path) ?? each.path;
    const current = head.get(path);
    const isNew = each.after !== null && !current;
    const full = `agents may make ${maxFiles} files in this workspace (workspace.max_files); delete some first`;
    const refusal = refusalOf(each.path) ?? (isNew && room <= 0 ? full : undefined);
    if (refusal) {
      if (!refused.has(refusal)) refused.set(refusal, []);
      refused.get(refusal)?.push(each.path);
      continue;
    }
    room += isNew ? -1 : Number(each.after === null && isAuthored(current));
    const before = overwrites ? lastSeen(actor, history, { ...each, path }) : each.before;
    allowed.push({ path, before, after: authored(each.after, isNew || isAuthored(current)) });
  }

  const { writes, conflicts } = mergeChanges(
    head,
    allowed,
    `${taskFolder(turn.run.id, actor.task)}/conflicts`,
  );
  const all: FileWrite[] = kept ? [...writes, [kept.path, kept.after]] : writes;
  if (all.length > 0) {
    workspace.authored += all.reduce(
      (sum, [path, entry]) => sum + Number(isAuthored(entry)) - Number(isAuthored(head.get(path))),
      0,
    );
    change.guard({ guard: 'length', list: journals(turn.run.id), length: headVersion });
    change.append(journals(turn.run.id), all);
    if (actor.task && !actor.worktree && writes.length > 0)
      change.append(taskWrites(turn.run.id), { version: headVersion + 1, task: actor.task });
    change.put(runWorkspaces(turn.run.id), workspace);
  }
  for (const [path] of writes.slice(-MAX_SEEN_FILES)) see(actor, path, headVersion + 1);
  actor.files.changed = [...new Set([...actor.files.changed, ...writes.map(([path]) => path)])].slice(
    0,
    MAX_REPORTED_FILES,
  );

  const notes = [...refused].map(([why, paths]) => `Not saved: ${listOf(paths, MAX_NAMED_PATHS)} (${why}).`);
  const conflictNotes = conflicts.map(({ path, keptAt }) => {
    const yours = keptAt ? ` Your version is kept at ${keptAt}.` : '';
    return `Conflict: ${turn.scope.fromRoot(path)} was changed by a teammate, and their version stands.${yours} Read it again before you change it.`;
  });
  if (conflicts.length > 0) notes.push(listOf(conflictNotes, MAX_NAMED_PATHS, '\n'));
  return {
    notes,
    allLost: changes.length > 0 && allowed.length === conflicts.length,
    version: all.length > 0 ? headVersion + 1 : undefined,
  };
}
