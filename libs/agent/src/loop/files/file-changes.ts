import { isDeepStrictEqual } from 'node:util';
import { listOf, type FileChange, type FileEntry, type FileWrite } from '@convoke/contracts';
import { TASK_FILES, TASK_ID, taskFolder } from '@convoke/domain/board';
import {
  conflictKeptAt,
  describeUndoneStep,
  isAuthored,
  isInTaskFolder,
  journals,
  runWorkspaces,
  taskWrites,
  tooManyFiles,
  type Refusals,
  type RunWorkspace,
} from '@convoke/domain/workspaces';
import {
  entrySha256,
  mergeChanges,
  pathMatcher,
  rebaseChanges,
  sameEntry,
  withCurrentDefaults,
  type FileTree,
} from '@convoke/workspace';
import { conflictsFolderOf, describeConflict, resolvedBy } from './conflicts';
import { deliverablesOf } from './deliverables';
import { knowsFile, lastSeen, MAX_SEEN_FILES, see } from './seen-files';
import type { ToolResult } from '../../tools/tool';
import type { Step } from '../step';

const MAX_REPORTED_FILES = 200;
const MAX_UNSAVED_FILES = 100;
const MAX_FOLDERS = 10_000;
const MAX_NAMED_PATHS = 10;
const IN_TASK_FOLDER = new RegExp(`^(tasks/${TASK_ID.source})(?:/(.*))?$`);

/** The changes that this actor may not make. */
function forbiddenAmong({ turn, actor }: Step, changes: FileChange[]): Refusals {
  const own = taskFolder(turn.run.id, actor.task);
  const isProtected = pathMatcher(turn.task?.protected ?? []);
  const refusalOf = ({ path, after }: FileChange) => {
    const [, folder, inner = ''] = IN_TASK_FOLDER.exec(path) ?? [];
    if (actor.kind === 'reviewer') return 'a review changes no files';
    if (turn.snapshot.repository && /(^|\/)\.git(\/|$)/i.test(path)) return "that is git's own data";
    if (turn.scope.toRoot(path) === undefined) return "that is another team's space";
    if (!after && conflictKeptAt(path) && !turn.agent.read_only) return undefined;
    if (path === 'tasks' || (folder && folder !== own)) return "that is another task's folder";
    if (folder && ['', ...TASK_FILES].includes(inner.split('/')[0] as string))
      return 'the runtime writes that; your reply becomes result.md';
    if (turn.agent.read_only && !folder) return `you are read-only, and may write only in ${own}/`;
    return isProtected(path) ? 'your task protects that path' : undefined;
  };
  return changes.flatMap((change): Refusals => {
    const why = refusalOf(change);
    return why ? [[change.path, why]] : [];
  });
}

/** Marks the files that an agent made, and those that it is to deliver. One of the user's that it moves stays theirs. */
function marked(writes: FileWrite[], head: FileTree, isDeliverable: (path: string) => boolean): FileWrite[] {
  const moved = new Map<string | null, number>();
  for (const [path, entry] of writes) {
    const old = head.get(path);
    if (!entry && old && !isAuthored(path, old))
      moved.set(entrySha256(old), (moved.get(entrySha256(old)) ?? 0) + 1);
  }
  const isMoved = (entry: FileEntry) => {
    const left = moved.get(entrySha256(entry)) ?? 0;
    moved.set(entrySha256(entry), left - 1);
    return left > 0;
  };
  return writes.map(([path, entry]) => {
    if (!entry || entry.type === 'text' || isInTaskFolder(path)) return [path, entry];
    const old = head.get(path);
    const authored = (old ? isAuthored(path, old) : !isMoved(entry)) || undefined;
    const deliverable = (old?.type === 'blob' && old.deliverable) || isDeliverable(path);
    return [path, { ...entry, authored, ...(deliverable && entry.type === 'blob' && { deliverable }) }];
  });
}

/** Only a repository leaves saved files out of what it delivers, so only there do deliverables need a mark. */
async function deliverableMatcher({ turn, actor }: Step): Promise<(path: string) => boolean> {
  const { run, snapshot, services, scope } = turn;
  if (!snapshot.repository) return () => false;
  const history = () => services.workspaces.open(run.id);
  const matches = pathMatcher(await deliverablesOf({ bus: services.bus, run, snapshot, actor, history }));
  return (path) => matches(scope.fromRoot(path) ?? path);
}

interface Plan {
  writes: FileWrite[];
  /** By how many the files that agents made grow. */
  growth: number;
  notes: string[];
  /** The paths at which the agent's change stands, alone or merged. */
  landed: string[];
  allLost: boolean;
  /** What was past a limit. Only a human can raise one, so they are told too. */
  refused?: Refusals;
}

const refusal = (refused: Refusals, pastLimit = false): Plan => ({
  writes: [],
  growth: 0,
  notes: [describeUndoneStep(refused)],
  landed: [],
  allLost: true,
  refused: pastLimit ? refused.slice(0, MAX_UNSAVED_FILES) : undefined,
});

/** What a step's changes come to, merged with what others have changed meanwhile: all of them, or none. */
async function plan(
  step: Step,
  workspace: RunWorkspace,
  given: FileChange[],
  { head, overwrites }: { head: FileTree; overwrites: boolean },
): Promise<Plan> {
  const { turn } = step;
  const forbidden = forbiddenAmong(step, given);
  if (forbidden.length > 0) return refusal(forbidden);
  const history = await turn.services.workspaces.open(turn.run.id);
  const place = { store: turn.services.workspaces.blobs, prefix: workspace.prefix };
  const changes: FileChange[] = [];
  for (const each of given) {
    const change = { ...each, path: turn.scope.toRoot(each.path) ?? each.path };
    // A kept copy never changes, and the one who deletes it need not have seen it.
    const isBlind = overwrites && !conflictKeptAt(change.path);
    const believed = isBlind ? await lastSeen(step, place, history, change) : change.before;
    // Whoever deletes a file knows that it is there.
    changes.push({ ...change, before: believed ?? (change.after ? null : change.before) });
  }
  const rebased = await rebaseChanges(place, head, changes);
  const { writes: merged, conflicts } = mergeChanges(head, rebased, conflictsFolderOf(turn));
  const writes = marked(merged, head, await deliverableMatcher(step));
  const growthAt = ([path, entry]: FileWrite) =>
    Number(isAuthored(path, entry)) - Number(isAuthored(path, head.get(path)));
  const growth = writes.reduce((sum, write) => sum + growthAt(write), 0);
  const { max_files } = withCurrentDefaults(turn.team.workspace);
  const shown = (path: string) => turn.scope.fromRoot(path) ?? path;
  if (growth > 0 && workspace.authored + growth > max_files) {
    const added = writes.filter((write) => growthAt(write) > 0);
    return refusal(
      added.map(([path]) => [shown(path), tooManyFiles(max_files)]),
      true,
    );
  }

  const lost = new Set(conflicts.map(({ path }) => path));
  const applied = rebased.filter(({ path }) => !lost.has(path));
  const resolved = await resolvedBy(step, place, history, workspace.conflicts ?? [], applied);
  const joined = rebased.filter(({ after }, index) => !sameEntry(after, changes[index]?.after));
  const notes = conflicts.map((conflict) => describeConflict(turn, conflict));
  return {
    writes: [...writes, ...resolved.map((keptAt): FileWrite => [keptAt, null])],
    growth,
    notes: [
      joined.length > 0 &&
        `Merged with a teammate's changes: ${listOf(
          joined.map(({ path }) => shown(path)),
          MAX_NAMED_PATHS,
        )}.`,
      notes.length > 0 && listOf(notes, MAX_NAMED_PATHS, '\n'),
    ].filter((note) => note !== false),
    landed: applied.map(({ path }) => path),
    allLost: given.length > 0 && applied.length === 0,
  };
}

/** The workspace's folders after a step. A commit holds none, and tasks' folders are no result. */
function foldersAfter(step: Step, { folders = [] }: RunWorkspace, seen: NonNullable<ToolResult['folders']>) {
  const { scope, snapshot } = step.turn;
  const modes = new Map(folders);
  for (const [path, mode] of snapshot.repository ? [] : seen) {
    if (isInTaskFolder(path) || forbiddenAmong(step, [{ path, before: null, after: null }]).length > 0)
      continue;
    if (mode === null) modes.delete(scope.toRoot(path) ?? path);
    else modes.set(scope.toRoot(path) ?? path, mode);
  }
  return [...modes];
}

/** Records a step's changes to files with its result. Returns what the agent must be told. */
export async function recordChanges(
  step: Step,
  result: ToolResult & { version?: number },
  { overwrites, kept }: { overwrites: boolean; kept?: FileChange },
): Promise<{ notes: string[]; allLost: boolean; version?: number; refused?: Refusals }> {
  const { turn, change, actor } = step;
  const { changes = [], folders = [], ignored = [], undone, saw, version } = result;
  const { id } = turn.run;
  if (saw && version !== undefined) see(actor, turn.scope.toRoot(saw) ?? saw, version);
  if (changes.length + folders.length + ignored.length === 0 && !undone && !kept)
    return { notes: [], allLost: false };

  const workspace = await change.require(runWorkspaces(id));
  const history = await turn.services.workspaces.open(id);
  const headVersion = history.version;
  const head = history.at(headVersion);
  const { writes, growth, notes, landed, allLost, ...planned } = undone
    ? refusal(undone, true)
    : await plan(step, workspace, changes, { head, overwrites });
  const refused = planned.refused && turn.services.secrets.redactAll(planned.refused);
  if (refused)
    change.emit('run.notice', {
      task: actor.task,
      text: turn.services.secrets.redact(`A step of ${actor.agent} was undone. ${notes.join(' ')}`),
    });
  const all: FileWrite[] = kept ? [...writes, [kept.path, kept.after]] : writes;
  if (all.length > 0) {
    change.guard({ guard: 'length', list: journals(id), length: headVersion });
    change.append(journals(id), all);
    if (actor.task && !actor.worktree && writes.length > 0)
      change.append(taskWrites(id), { version: headVersion + 1, task: actor.task });
  }
  const conflicts = new Set(workspace.conflicts);
  for (const [path, entry] of writes) if (conflictKeptAt(path)) conflicts[entry ? 'add' : 'delete'](path);
  // What a reviewer makes is never kept.
  const unsaved = new Map([
    ...(workspace.refused ?? []),
    ...(actor.kind === 'reviewer' ? [] : (refused ?? [])),
  ]);
  for (const [path, entry] of writes) if (entry) unsaved.delete(turn.scope.fromRoot(path) ?? path);
  const modes = foldersAfter(step, workspace, allLost ? [] : folders);
  const unkept = modes.splice(MAX_FOLDERS).map(([path]) => `${path}/`);
  const updated: RunWorkspace = {
    ...workspace,
    authored: workspace.authored + growth,
    conflicts: [...conflicts],
    ignored: [...new Set([...(workspace.ignored ?? []), ...ignored, ...unkept])].slice(0, MAX_UNSAVED_FILES),
    refused: [...unsaved].slice(0, MAX_UNSAVED_FILES),
    folders: modes,
  };
  if (all.length > 0 || !isDeepStrictEqual(updated, workspace)) change.put(runWorkspaces(id), updated);
  // A binary file cannot be read, so to be told of a change to it must be enough to delete it.
  for (const [keptAt, entry] of writes.slice(-MAX_SEEN_FILES)) {
    const conflict = entry && conflictKeptAt(keptAt);
    if (conflict?.wasDelete) see(actor, conflict.path, headVersion);
  }
  for (const path of landed.slice(-MAX_SEEN_FILES))
    if (knowsFile(actor, history, path)) see(actor, path, headVersion + Number(all.length > 0));
  actor.files.changed = [...new Set([...actor.files.changed, ...writes.map(([path]) => path)])].slice(
    0,
    MAX_REPORTED_FILES,
  );
  return { notes, allLost, refused, version: all.length > 0 ? headVersion + 1 : undefined };
}
