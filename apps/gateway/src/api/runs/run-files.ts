import type { Bus } from '@convoke/bus';
import type { FileChange } from '@convoke/contracts';
import {
  isInTaskFolder,
  MAIN,
  repositories,
  Scope,
  WORKTREES,
  type Workspaces,
} from '@convoke/domain/workspaces';
import { diffTrees, Files, ignoringIn, unifiedDiff } from '@convoke/workspace';

/** A run's files as a caller sees them: now, or at a version, 0 being what the run began with. */
export async function filesOfRun(workspaces: Workspaces, run: string, version?: number): Promise<Files> {
  const history = await workspaces.open(run);
  const tree = history.at(version ?? history.version);
  return new Files({
    tree: tree.isFolder(WORKTREES) ? Scope.ofWorktree(MAIN).view(tree) : tree,
    version: history.version,
    store: workspaces.blobs,
    prefix: '',
    maxFileBytes: 0,
  });
}

/** What a run has changed, without its tasks' notes and the new files that its repository ignores. */
export async function changesOfRun(
  bus: Bus,
  workspaces: Workspaces,
  run: string,
  version?: number,
): Promise<FileChange[]> {
  const repository = await bus.read.get(repositories(run));
  const first = await filesOfRun(workspaces, run, 0);
  const last = await filesOfRun(workspaces, run, version);
  const isIgnored = repository && (await ignoringIn(workspaces.blobs, last.tree));
  return diffTrees(first.tree, last.tree).filter(
    ({ path, before }) => !isInTaskFolder(path) && (before || !isIgnored?.(path)),
  );
}

/** What a run has changed so far. Once it has a branch, that is the branch's own diff. */
export async function patchOfRun(
  bus: Bus,
  workspaces: Workspaces,
  run: string,
): Promise<AsyncIterable<string | Buffer>> {
  const { blobs } = workspaces;
  const repository = await bus.read.get(repositories(run));
  if (repository?.closed?.patch) return blobs.stream(repository.closed.patch);
  return unifiedDiff(blobs, await changesOfRun(bus, workspaces, run), { binary: true });
}
