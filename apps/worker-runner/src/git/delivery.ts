import { clip, type FileWrite, type Run, type Snapshot, type Team } from '@convoke/contracts';
import { taskFolder } from '@convoke/domain/board';
import { conclusions } from '@convoke/domain/runs';
import {
  approvedCommits,
  branches,
  branchNameOf,
  journals,
  MAIN,
  recoveries,
  refNameOf,
  runWorkspaces,
  sideRefs,
  streamBundle,
  teamThatGuardsGit,
  type Repository,
  type StoredBundle,
} from '@convoke/domain/workspaces';
import { BIG_FILE_BYTES, fetchRefs, Git, MODES } from '@convoke/git';
import { storeBundle } from './carried-packs';
import { commitMessageOf } from './commit-message';
import { IN_LFS } from './from-workspace';
import { noteOn } from './notes';
import { RunRepository, type Tip } from './run-repository';
import { Staging } from './staging';
import { SUBMODULE_WORK, submoduleWorkOf } from './submodule-work';
import { unmergedOf } from './worktrees';

const MAX_DIFF_CHARS = 100_000;
const MAX_SUMMARY_FILES = 100;

type RepositoryDefinition = NonNullable<Team['repository']>;

const summarize = ({ objects }: RunRepository, from: string, commit: string) =>
  objects.git.text(['diff', '--stat=100', `--stat-count=${MAX_SUMMARY_FILES}`, from, commit]);

/** Commits the run's files, and says what writing that commit to the repository would mean. */
export function propose(
  repository: RunRepository,
  run: Run,
  pushTo: string | undefined,
  redact: (text: string) => string,
): Promise<{ commit: string | null; details: Record<string, unknown> }> {
  return repository.retrying(async () => {
    const main = await repository.tip(MAIN, commitMessageOf(run.task));
    const { commit } = main;
    if (commit === repository.base) return { commit: null, details: {} };

    // The branch also holds the work of earlier runs. Unless a human has approved that, they are shown it now.
    const { base, origin = base, approved } = repository.parts.record;
    const from = approved ? base : origin;
    const bytes = Buffer.from(
      redact((await repository.objects.git.bytes(['diff', from, commit])).toString()),
    );
    const path = `${taskFolder(run.id, null)}/output/${commit.slice(0, 12)}.diff`;
    const long = bytes.length > MAX_DIFF_CHARS;
    const kept: FileWrite[] = long
      ? [[path, { type: 'blob', blob: await repository.store(bytes), size: bytes.length }]]
      : [];
    await repository.publish(
      [{ from: main, to: commit }],
      (change) => void (long && change.append(journals(run.id), kept)),
    );
    const diff = long
      ? `${clip(bytes.toString(), MAX_DIFF_CHARS)}\n[The whole diff is in the run's file ${path}]`
      : bytes.toString();
    return {
      commit,
      details: {
        branch: branchNameOf(run.id),
        commit,
        ...(pushTo && { push_to: pushTo }),
        summary: await summarize(repository, from, commit),
        diff,
      },
    };
  });
}

/** Commits everything that is left. `commit` is the run's result: the approved one, if there is one. */
export function settle(
  repository: RunRepository,
  run: Run,
): Promise<{ tips: Tip[]; commit: string; approved: boolean }> {
  const { bus } = repository.parts;
  return repository.retrying(async () => {
    const admitted = (await bus.read.get(runWorkspaces(run.id))) !== undefined;
    const all = admitted ? await bus.read.all(branches, run.id) : [];
    const tips = await Promise.all(
      all.map(({ worktree }) =>
        repository.tip(worktree, worktree === MAIN ? commitMessageOf(run.task) : undefined),
      ),
    );
    // Recorded first, so that a second try delivers the same commits.
    await repository.publish(tips.map((from) => ({ from, to: from.commit })));
    const answered = (await bus.read.get(conclusions(run.id)))?.answer != null;
    const approved = answered ? await bus.read.get(approvedCommits(run.id)) : undefined;
    const commit = approved ?? tips.find(({ branch }) => branch.worktree === MAIN)?.commit ?? repository.base;
    return { tips, commit, approved: approved !== undefined };
  });
}

/** Bundles the run's branch with a recovery ref for all that is not on it. */
export async function close(
  repository: RunRepository,
  run: Run,
  snapshot: Snapshot,
): Promise<NonNullable<Repository['closed']>> {
  const { bus, catchUp } = repository.parts;
  const { objects, base } = repository;
  await catchUp();
  const { tips, commit, approved } = await settle(repository, run);
  const unmerged = (await unmergedOf(repository, tips, commit)).map((tip) => ({
    name: tip.branch.worktree || 'unapproved',
    commit: tip.commit,
  }));
  for (const { owner, refs: side } of await bus.read.all(sideRefs, run.id)) {
    for (const [name, tip] of side)
      if (!(await objects.contains(commit, tip)))
        unmerged.push({ name: `${owner} ${name.split('/').at(-1)}`, commit: tip });
  }
  const main = tips.find(({ branch }) => branch.worktree === MAIN);
  const inner = main ? await submoduleWorkOf(repository, tips, main) : [];
  const branch = `refs/heads/${branchNameOf(run.id)}`;
  const refs = new Map(commit === base ? [] : [[branch, commit]]);
  const patches: string[] = [];
  for (const [index, each] of [
    ...(await bus.read.items(recoveries(run.id))),
    ...unmerged,
    ...inner,
  ].entries()) {
    const ref = `refs/convoke/${run.id}/recovery-${index + 1}-${refNameOf(each.name)}`;
    refs.set(ref, each.commit);
    if (each.name.endsWith(SUBMODULE_WORK)) patches.push(ref);
  }

  for (const [ref, tip] of refs) await objects.git.run(['update-ref', ref, tip]);
  const guarded = teamThatGuardsGit(snapshot) !== undefined;
  return {
    base,
    commit: commit === base ? null : commit,
    summary: await summarize(repository, base, commit),
    refs: [...refs.keys()],
    cleared: guarded ? (approved ? [branch] : []) : [...refs.keys()],
    pushed: false,
    notes: await notesOnLfs(repository, commit),
    ...(await storeBundle(repository, [...refs.keys()])),
    patch: await storePatch(repository, commit),
    fault:
      patches.length > 0
        ? `Files inside submodules were changed, and the branch cannot hold that. To apply those changes: ${patches.map((ref) => `git show --binary ${ref} | git apply`).join('; ')}`
        : null,
  };
}

/** Git holds each file whole to diff it. Where one is large there is no patch, and the run's diff is made from its files. */
async function storePatch(repository: RunRepository, commit: string): Promise<string | undefined> {
  const { objects, base } = repository;
  const changed = await objects.git.lines(['diff-tree', '-r', '--no-renames', base, commit]);
  const sizes = await objects.git.describe(
    changed.flatMap((line) => line.split(' ', 4).slice(2)),
    'objectsize',
  );
  if (sizes.some((size) => Number(size) > BIG_FILE_BYTES)) return undefined;
  return repository.store(objects.git.stream(['diff', '--binary', base, commit]));
}

/** A bundle cannot carry LFS content, so what the run has written to such a path is an ordinary blob. */
async function notesOnLfs({ objects, base }: RunRepository, commit: string): Promise<string[]> {
  const written = (await objects.changes(base, commit)).entries.flatMap(({ mode, oid, path }) =>
    [MODES.file, MODES.executable].includes(mode) && !objects.lfs.has(oid) ? [path] : [],
  );
  if (written.length === 0) return [];
  return noteOn(
    [...(await Staging.of(objects.folder, commit, (staging) => staging.having(written, IN_LFS)))],
    (named) =>
      `These Git LFS files are committed as the run wrote them, outside LFS: ${named}. To move them there, run git add --renormalize on them on the branch, and commit.`,
  );
}

/** Writes what is cleared to the repository that the team names. Returns whether it pushed. Doing it twice changes nothing. */
export async function deliverTo(
  { path, push }: RepositoryDefinition,
  url: string | undefined,
  { objects, parts }: RunRepository,
  { cleared, ...stored }: { cleared: string[] } & StoredBundle,
  env: NodeJS.ProcessEnv,
): Promise<boolean> {
  if (!stored.bundle || cleared.length === 0) return false;
  const bundle = path && (await streamBundle(parts.bus, parts.run, stored));
  if (bundle) await fetchRefs(new Git(path, env), bundle, cleared);
  if (!push || !url) return false;
  await new Git(objects.folder, env).run([
    'push',
    '--quiet',
    '--',
    url,
    ...cleared.map((ref) => `${ref}:${ref}`),
  ]);
  return true;
}
