import { listOf, type StoredPack } from '@convoke/contracts';
import type { CarriedPack } from './carried-packs';
import type { Objects } from './objects';
import { historyIn } from './outline';

const MAX_SQUASH_CANDIDATES = 30;
const MAX_NAMED = 8;

/** What an earlier run of the conversation leaves for the next. */
export interface Earlier {
  objects: Objects;
  source: StoredPack;
  /** The latest commit that its caller's repository had. */
  known: string;
  /** The caller's commit, with all the conversation's work that may be carried on. */
  tip: string;
  /** The manifest of the files that it began with. */
  manifest?: string;
  /** The packs of still earlier work that it began with. */
  carried?: CarriedPack[];
  /** A human has approved all of that work. */
  approved: boolean;
}

export type Start =
  /** The caller's new commit. */
  | { from: 'theirs'; note?: string }
  /** The earlier run's tip and source, without what the caller has sent now. */
  | { from: 'earlier'; note: string }
  /** A commit that has both. `pack` holds what the caller's lacks for it. */
  | { from: 'both'; note: string; commit: string; pack: Buffer };

const short = (commit: string) => commit.slice(0, 12);
const WORK = "this conversation's earlier work";

export const goingOn = ({ tip }: Earlier): string => `This run builds on ${WORK} (${short(tip)}).`;

/** Decides where a follow-up starts. `trial` is an empty repository, and `theirs` holds the caller's `source`. */
export async function chooseStart(
  trial: Objects,
  theirs: { objects: Objects; source: StoredPack },
  earlier: Earlier,
): Promise<Start> {
  const { commit, ref, uncommitted } = theirs.source;
  const { tip } = earlier;
  const afresh = (why: string): Start => ({
    from: 'theirs',
    note: `This run starts afresh from ${short(commit)}, ${why}. It has none of ${WORK} (${short(tip)}), which stays on its branch.`,
  });
  const included: Start = {
    from: 'theirs',
    note: `This run starts from your commit ${short(commit)}, which has ${WORK}.`,
  };
  await trial.create([theirs.objects, earlier.objects]);
  await trial.cutAt((await historyIn(trial.git, [commit, tip])).shallow);
  const both = async (start: string, note: string): Promise<Start> => ({
    from: 'both',
    note,
    commit: start,
    pack: await trial.packLacking(start, theirs.objects),
  });

  if (await trial.contains(commit, tip)) return included;
  const isSameStart = [earlier.source.commit, earlier.known].includes(commit);
  if (ref !== undefined && ref !== earlier.source.ref && !isSameStart)
    return afresh(`since it names another ref, ${ref}`);
  // An older commit is also in the earlier branch, but the caller has then left behind what came after it.
  const isOnTheWay = isSameStart || (await trial.contains(commit, earlier.source.commit));
  if (isOnTheWay && (await trial.contains(tip, commit))) return both(tip, goingOn(earlier));
  if ((await trial.git.run(['merge-base', commit, tip], { allow: 1 })).code !== 0)
    return afresh('which shares no history with the last run, as far as it was sent');
  if (ref === undefined && earlier.source.ref !== undefined && !uncommitted)
    return {
      from: 'earlier',
      note: `${goingOn(earlier)} That began at ${earlier.source.ref}, so your HEAD is not used; name a ref to start afresh.`,
    };

  // On another branch, or after a rebase, a merge would bring along commits that the caller has left behind.
  const movedOn = await trial.contains(commit, earlier.known);
  // It would also bring back uncommitted changes that they have since undone.
  const isRedraft = uncommitted && earlier.source.uncommitted;
  const merged = movedOn && !isRedraft ? await trial.merge(commit, tip) : undefined;
  const result = merged && !merged.open ? merged : await replay(trial, earlier, commit);
  if (!result.open) {
    if (result.tree === (await treeOf(trial, commit))) return included;
    const start = await trial.commit(result.tree, movedOn ? [commit, tip] : [commit], {
      author: 'team',
      message: `${movedOn ? 'Merge' : 'Apply'} the earlier work of this conversation`,
    });
    const brought = await trial.git.fields(['diff', '--name-only', '-z', commit, start]);
    return both(
      start,
      `This run starts from your commit ${short(commit)} with ${WORK} (${short(tip)}) merged in, which changes ${listOf(brought, MAX_NAMED)}.`,
    );
  }
  if (await wasSquashed(trial, earlier, commit)) return included;
  return {
    from: 'earlier',
    note: `${goingOn(earlier)} It does not have your newer ${uncommitted ? 'uncommitted changes' : `commit ${short(commit)}`}, because of conflicts in ${listOf(result.conflicts, MAX_NAMED)}. Merge the branch yourself, or use a new conversation to start from yours.`,
  };
}

const treeOf = ({ git }: Objects, commit: string) => git.text(['rev-parse', `${commit}^{tree}`]);

/** The earlier work alone, put onto a commit as a cherry-pick would. */
async function replay(trial: Objects, { source, tip }: Earlier, onto: string) {
  // A stand-in whose parent is where that work began makes that the base of the merge.
  const signature = { author: 'team', message: 'Stand-in' };
  return trial.merge(await trial.commit(await treeOf(trial, onto), [source.commit], signature), tip);
}

/** Whether one of the caller's new commits had all the earlier work, though they have changed it since. */
async function wasSquashed(trial: Objects, earlier: Earlier, commit: string): Promise<boolean> {
  const touched = await trial.git.fields(['diff', '--name-only', '-z', earlier.source.commit, earlier.tip]);
  const paths = touched.slice(0, MAX_NAMED).map((path) => `:(literal)${path}`);
  const candidates = await trial.git.lines([
    'rev-list',
    '--reverse',
    commit,
    `^${earlier.tip}`,
    '--',
    ...paths,
  ]);
  for (const candidate of candidates.slice(0, MAX_SQUASH_CANDIDATES)) {
    const { open, tree } = await replay(trial, earlier, candidate);
    if (!open && tree === (await treeOf(trial, candidate))) return true;
  }
  return false;
}
