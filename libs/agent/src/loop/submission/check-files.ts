import { listOf } from '@convoke/contracts';
import type { Task } from '@convoke/domain/board';
import type { Scope } from '@convoke/domain/workspaces';
import { Files } from '@convoke/workspace';
import type { ToolContext } from '../../tools/tool';
import { restoreProtected } from '../files/protected-paths';
import { authorshipFor, pathsWrittenIn, treeWithout, type Versions } from '../files/task-files';

const MAX_NAMED = 10;

type CheckContext = Pick<ToolContext, 'bus' | 'run' | 'actor' | 'history'> & { scope: Scope };
type Run = (files: Files) => Promise<{ passed: boolean; output: string }>;

/**
 * Checks a submitted version. A task's check sees the accepted work and the task's own, with what is protected as
 * it was. The top agent's sees all the files, however they were made.
 */
export async function checkFiles(context: CheckContext, task: Task | undefined, files: Files, run: Run) {
  if (!task) return run(files);
  const { bus, actor, scope } = context;
  const history = await context.history();
  const base = scope.view(history.at((task.worktree ? actor.files.since : task.base_version) ?? 0));
  const runWithout = async (undone: Versions) => {
    const tree = scope.view(await treeWithout(history, files, undone));
    return run(new Files({ ...files, tree: restoreProtected(tree, base, task.protected) }));
  };
  if (task.worktree) return runWithout(new Map());

  const { unfinished, abandoned } = await authorshipFor(bus, context.run.id, task.id);
  const describe = (versions: Versions) => {
    const paths = pathsWrittenIn(history, versions).flatMap((path) => scope.fromRoot(path) ?? []);
    const authors = listOf([...new Set(versions.values())], MAX_NAMED);
    return paths.length > 0 ? `the changes of ${authors} to ${listOf(paths, MAX_NAMED)}` : undefined;
  };
  const [leftOut, inherited] = [describe(unfinished), describe(abandoned)];
  let { passed, output } = await runWithout(new Map([...unfinished, ...abandoned]));
  // The task may have been given to finish what a failed one began.
  if (!passed && inherited) {
    ({ passed, output } = await runWithout(unfinished));
    output += `\n[The check saw ${inherited}, which were never accepted.]`;
  }
  if (!passed && leftOut) output += `\n[The check did not see ${leftOut}, which are not accepted yet.]`;
  return { passed, output };
}
