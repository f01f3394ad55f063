import { clipMiddle, listOf, type GitResult, type MergeStrategy } from '@convoke/contracts';
import { MAIN } from '@convoke/domain/workspaces';
import type { Finished } from '@convoke/sandbox';
import { Files } from '@convoke/workspace';
import { noteOn } from './notes';
import { RunRepository } from './run-repository';
import { changedInSubmodules } from './submodule-work';
import { abort, mergeInto } from './worktrees';

const SIDES = { manual: undefined, ours: 'ours', theirs: 'theirs', auto: 'theirs' } as const;

/** Runs the team's check on what a merge would leave. */
export type MergeCheck = (files: Files) => Promise<Finished>;

/** Merges teammates' work into the run's branch, one after another, up to the first that cannot be. */
export async function mergeAll(
  repository: RunRepository,
  worktrees: string[],
  strategy: MergeStrategy,
  check?: MergeCheck,
): Promise<GitResult> {
  const lines: string[] = [];
  for (const [index, worktree] of worktrees.entries()) {
    const result = await repository.retrying(() => mergeOne(repository, worktree, strategy, check));
    lines.push(result.output);
    if (!result.failed) continue;
    const rest = worktrees.slice(index + 1);
    return {
      ...result,
      output: [...lines, ...(rest.length > 0 ? [`Not tried: ${rest.join(', ')}.`] : [])].join('\n'),
    };
  }
  return { output: lines.join('\n') || 'There is no teammate to merge.' };
}

async function mergeOne(
  repository: RunRepository,
  name: string,
  strategy: MergeStrategy,
  check?: MergeCheck,
): Promise<GitResult> {
  const conflicting = (paths: string[], other: string) => ({
    failed: true,
    output: `The work of ${name} is not merged, and the run's branch is unchanged. These files conflict: ${listOf(paths, 50)}`,
    conflict: { worktree: name, paths, other },
  });
  if (strategy !== 'manual' && (await repository.branch(name))?.conflict) await abort(repository, [name]);
  const theirs = await repository.tip(name);
  const main = await repository.tip(MAIN);
  if (theirs.branch.conflict) return conflicting(theirs.branch.conflict.paths, main.branch.head);
  const { move, conflicts } = await mergeInto(
    repository,
    main,
    { commit: theirs.commit, name },
    SIDES[strategy],
  );
  const leftBehind = noteOn(
    changedInSubmodules(theirs, main),
    (named) =>
      ` Its changes inside submodules are not merged, and will reach the human as a patch: ${named}.`,
  ).join('');
  if (move.to === main.commit) return { output: `${name} has nothing to merge.${leftBehind}` };
  const mainStays = { from: main, to: main.commit };

  if (move.conflict) {
    const back = await mergeInto(repository, theirs, { commit: main.commit, name: MAIN });
    await repository.publish([mainStays, back.move]);
    return conflicting(back.conflicts, main.commit);
  }
  const checked = await check?.(await repository.filesAfter(move));
  if (checked && !checked.passed) {
    await repository.publish([mainStays, { from: theirs, to: move.to }]);
    const advice = `The merged files are in the worktree of ${name}: give it a task to mend them, and merge again.`;
    return {
      failed: true,
      output: `The work of ${name} is not merged, because the team's check fails on the result. ${advice}\n${clipMiddle(checked.output, 6000)}`,
    };
  }
  // The check saw all the run's files, so with one none of them may have changed since.
  await repository.publish([{ from: theirs, to: theirs.commit }, move], undefined, {
    whole: checked !== undefined,
  });
  const settled =
    conflicts.length > 0
      ? ` Conflicts went to ${strategy === 'ours' ? "the run's branch" : name} in: ${listOf(conflicts, 50)}.`
      : '';
  const size = await repository.objects.git.text(['diff', '--shortstat', main.commit, move.to]);
  return {
    output: `Merged the work of ${name}:${size || ' no file changed'}.${checked ? ' The check passed.' : ''}${settled}${leftBehind}`,
  };
}
