import { MAIN, Scope, WORKTREES, type Workspaces } from '@convoke/state';
import { Files } from '@convoke/workspace';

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
