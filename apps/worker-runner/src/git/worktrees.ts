import { Change } from '@convoke/bus';
import type { GitResult } from '@convoke/contracts';
import { branches, journals, MAIN, recoveries } from '@convoke/domain/workspaces';
import { readEntry } from '@convoke/workspace';
import { hasMarkers, isDisplaced } from './objects';
import { RunRepository, type Move, type Tip } from './run-repository';
import { submoduleWorkOf } from './submodule-work';

const stay = (from: Tip): Move => ({ from, to: from.commit });

/** Gives a teammate a branch and files of its own, from the run's as they are now. */
export function fork(repository: RunRepository, worktree: string): Promise<GitResult> {
  return repository.retrying(async () => {
    if (await repository.branch(worktree)) return { output: '' };
    const main = await repository.tip(MAIN);
    const start = async (change: Change) => {
      if (await change.get(branches(change.space, worktree))) return;
      change.put(branches(change.space, worktree), { worktree, head: main.commit, conflict: null });
      change.append(journals(change.space), { fork: worktree });
    };
    await repository.publish([stay(main)], start, { whole: true });
    return { output: '' };
  });
}

/** What merging `source` into a tip comes to. Conflicts that no side wins are left in the files. */
export async function mergeInto(
  { objects }: RunRepository,
  tip: Tip,
  source: { commit: string; name: string },
  side?: 'ours' | 'theirs',
): Promise<{ move: Move; conflicts: string[] }> {
  if (await objects.contains(tip.commit, source.commit)) return { move: stay(tip), conflicts: [] };
  if (await objects.contains(source.commit, tip.commit))
    return { move: { from: tip, to: source.commit }, conflicts: [] };
  const { tree, conflicts, open } = await objects.merge(tip.commit, source.commit, side);
  const to = await objects.commit(tree, [tip.commit, source.commit], {
    author: tip.branch.worktree || 'team',
    message: `Merge the work of ${source.name || 'the team'}`,
  });
  const earlier = tip.branch.conflict;
  const conflict = {
    commit: to,
    before: earlier?.before ?? tip.commit,
    paths: [...new Set([...(earlier?.paths ?? []), ...conflicts])],
  };
  return { move: { from: tip, to, ...(open && { conflict }) }, conflicts };
}

/** Merges what a task depends on into its teammate's worktree. Returns the files that conflict. */
export async function bringIn(
  repository: RunRepository,
  worktree: string,
  sources: string[],
): Promise<string[]> {
  for (const name of sources) {
    await repository.retrying(async () => {
      // A teammate's finished work is on its branch. Once its worktree is gone, that work is on the run's.
      const other = name === MAIN ? undefined : await repository.branch(name);
      const main = other ? undefined : await repository.tip(MAIN);
      const commit = other?.conflict?.before ?? other?.head ?? (main as Tip).commit;
      const { move } = await mergeInto(repository, await repository.tip(worktree), { commit, name });
      await repository.publish(main ? [stay(main), move] : [move]);
    });
  }
  return (await repository.branch(worktree))?.conflict?.paths ?? [];
}

/** Commits a finished task's work, unless it returns files that still have conflict markers. */
export function commitWork(repository: RunRepository, worktree: string, message: string): Promise<string[]> {
  return repository.retrying(async () => {
    const tip = await repository.tip(worktree, message);
    const unresolved: string[] = [];
    for (const path of tip.branch.conflict?.paths ?? []) {
      const entry = tip.files.get(path);
      if (
        entry &&
        (isDisplaced(path) || hasMarkers(await readEntry(repository.parts.workspaces.blobs, entry)))
      )
        unresolved.push(path);
    }
    if (unresolved.length === 0) await repository.publish([{ ...stay(tip), conflict: null }]);
    return unresolved;
  });
}

/** Takes worktrees back to before their conflicting merges. What was done since goes to a recovery ref. */
export function abort(repository: RunRepository, worktrees: string[]): Promise<GitResult> {
  return repository.retrying(async () => {
    const tips = (await Promise.all(worktrees.map((name) => repository.tip(name)))).filter(
      ({ branch }) => branch.conflict,
    );
    if (tips.length === 0) return { output: 'No merge has a conflict open.', failed: true };
    const begun = tips.filter(({ commit, branch }) => commit !== branch.conflict?.commit);
    const keepPack = await repository.storePack(begun.map(({ commit }) => commit));
    const moves = tips.map((from) => ({ from, to: from.branch.conflict?.before as string, conflict: null }));
    await repository.publish(moves, (change) => (keepPack(change), setAside(change, begun)), { whole: true });
    return {
      output: `The merge is given up. ${tips.map(({ branch }) => branch.worktree).join(', ')} is as before it, and not merged.`,
    };
  });
}

/** Removes worktrees. Work that is not merged stops that, or with `force` goes to a recovery ref. */
export function remove(repository: RunRepository, worktrees: string[], force: boolean): Promise<GitResult> {
  return repository.retrying(async () => {
    const tips: Tip[] = [];
    for (const name of worktrees) if (await repository.branch(name)) tips.push(await repository.tip(name));
    const unmerged = await unmergedOf(repository, tips, (await repository.branch(MAIN))?.head as string);
    const inner = await submoduleWorkOf(repository, tips, await repository.tip(MAIN));
    const names = [...unmerged.map(({ branch }) => branch.worktree), ...inner.map(({ name }) => name)].join(
      ', ',
    );
    if (names && !force)
      return {
        failed: true,
        output: `Refused: the work of ${names} is not merged. Merge it, or call cleanup_team with force to set it aside.`,
      };
    const keepPack = await repository.storePack(inner.map(({ commit }) => commit));
    const drop = (change: Change) => {
      keepPack(change);
      for (const { name, commit } of inner) change.append(recoveries(change.space), { name, commit });
      setAside(change, unmerged);
      for (const { branch } of tips) {
        change.delete(branches(change.space, branch.worktree));
        change.append(journals(change.space), { remove: branch.worktree });
      }
    };
    await repository.publish(tips.map(stay), drop, { whole: true });
    return {
      output: `The teammates are shut down, and their worktrees removed.${names && ` The work of ${names} is kept under a recovery ref.`}`,
    };
  });
}

export async function unmergedOf({ objects }: RunRepository, tips: Tip[], main: string): Promise<Tip[]> {
  const merged = await Promise.all(tips.map(({ commit }) => objects.contains(main, commit)));
  return tips.filter((_, index) => !merged[index]);
}

function setAside(change: Change, tips: Tip[]): void {
  for (const { branch, commit } of tips)
    change.append(recoveries(change.space), { name: branch.worktree, commit });
}
