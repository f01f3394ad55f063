import { MAIN } from '@convoke/domain/workspaces';
import { sameEntry } from '@convoke/workspace';
import { EMPTY_TREE } from './objects';
import type { RunRepository, Tip } from './run-repository';

/** Ends the name of a recovery ref that holds such work. */
export const SUBMODULE_WORK = 'inside submodules';

/** The files inside submodules that a worktree has changed. What a teammate took over from the run's files is not its own. */
export const changedInSubmodules = (tip: Tip, main: Tip): string[] =>
  tip.inner.after.flatMap(({ path }) =>
    tip.branch.worktree === MAIN || !sameEntry(tip.files.get(path), main.files.get(path)) ? [path] : [],
  );

/**
 * A branch can hold only the id of a submodule's commit. So each worktree's changes inside submodules become a commit
 * apart from all history, whose diff is a patch for the user's checkout.
 */
export async function submoduleWorkOf(
  { objects, base }: RunRepository,
  tips: Tip[],
  main: Tip,
): Promise<{ name: string; commit: string }[]> {
  const work = [];
  for (const tip of tips.filter((each) => changedInSubmodules(each, main).length > 0)) {
    const author = tip.branch.worktree || 'team';
    // A second try must deliver the same commits.
    const date = await objects.git.text(['log', '-1', '--format=%cI', base, '--']);
    const before = await objects.edit(EMPTY_TREE, tip.inner.before);
    const parent = await objects.commit(before, [], { author, date, message: 'Copy files of submodules' });
    const commit = await objects.commit(await objects.edit(before, tip.inner.after), [parent], {
      author,
      date,
      message: 'Change files inside submodules',
    });
    work.push({ name: `${author} ${SUBMODULE_WORK}`, commit });
  }
  return work;
}
