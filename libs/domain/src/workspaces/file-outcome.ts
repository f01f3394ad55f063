import type { Bus } from '@convoke/bus';
import type { FileTree } from '@convoke/workspace';
import { listOf } from '@convoke/contracts';
import { TASK_ID } from '../board/tasks';
import { runWorkspaces, type Refusals, type Workspaces } from './workspaces';

const MAX_NAMED = 10;
const KEPT_ASIDE = new RegExp(`^tasks/${TASK_ID.source}/conflicts/[0-9a-f]{8}(-deleted)?/(.+)$`);

/** A change that lost to another. It is unresolved for as long as its copy is kept. */
export interface Conflict {
  path: string;
  keptAt: string;
  wasDelete: boolean;
}

export function conflictKeptAt(keptAt: string): Conflict | undefined {
  const [, deleted, path] = KEPT_ASIDE.exec(keptAt) ?? [];
  return path === undefined ? undefined : { path, keptAt, wasDelete: deleted !== undefined };
}

export const conflictsIn = (tree: FileTree): Conflict[] =>
  [...tree.entries()].flatMap(([path]) => conflictKeptAt(path) ?? []);

export const listConflicts = (conflicts: Conflict[]): string =>
  listOf(
    conflicts.map(({ path, keptAt, wasDelete }) =>
      wasDelete
        ? `${path} (one was to delete it; see ${keptAt})`
        : `${path} (the other version is at ${keptAt})`,
    ),
    MAX_NAMED,
  );

export const tooManyFiles = (limit: number): string =>
  `agents may make ${limit} files in this workspace (workspace.max_files); delete some first`;

function byReason(refused: Refusals): string[] {
  const paths = new Map<string, string[]>();
  for (const [path, why] of refused) {
    if (!paths.has(why)) paths.set(why, []);
    paths.get(why)?.push(path);
  }
  return [...paths].map(([why, some]) => `${listOf(some, MAX_NAMED)} (${why})`);
}

/** What an agent is told of a step that is not kept. */
export function describeUndoneStep(refused: Refusals): string {
  const lines = byReason(refused).map((named) => `Not saved: ${named}.`);
  return `${listOf(lines, MAX_NAMED, '\n')}\nNone of the step's changes are kept: the files are as they were before it.`;
}

const isGitFolder = (path: string) => `/${path}`.endsWith('/.git/');

/** What the human is told of a run's files when it ends. With a `fault`, not all of its work is in them. */
export async function outcomeOfFiles(
  bus: Bus,
  workspaces: Workspaces,
  run: string,
): Promise<{ fault?: string; notices: string[] }> {
  const [history, workspace] = await Promise.all([workspaces.open(run), bus.read.get(runWorkspaces(run))]);
  const [first, last] = [history.at(0), history.at(history.version)];
  const conflicts = conflictsIn(last).filter(({ keptAt }) => !first.get(keptAt));
  const unsaved = (workspace?.ignored ?? []).filter((path) => !last.get(path));
  const histories = unsaved.filter(isGitFolder);
  const ignored = unsaved.filter((path) => !isGitFolder(path));
  const refused = byReason(workspace?.refused ?? []);
  const faults = [
    conflicts.length > 0 &&
      `Two changes to one file conflict, and only the first is in it: ${listConflicts(conflicts)}`,
    refused.length > 0 && `A step was undone, since these could not be saved: ${listOf(refused, MAX_NAMED)}`,
  ];
  const notices = [
    ignored.length > 0 &&
      `Commands made these ignored files, which are not among the run's: ${listOf(ignored, 2 * MAX_NAMED)}. To get one, ask for it as a deliverable.`,
    histories.length > 0 &&
      `Commands made git repositories, whose commits are not saved: ${listOf(histories, MAX_NAMED)}. To get commits, give the run a repository, or ask for a git bundle.`,
  ];
  return {
    fault: faults.filter(Boolean).join('; ') || undefined,
    notices: notices.filter((notice) => notice !== false),
  };
}
