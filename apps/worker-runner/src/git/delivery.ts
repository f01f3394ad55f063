import type { FileWrite, Run, RunGit, Snapshot, Team } from '@convoke/contracts';
import { fetchRefs, Git } from '@convoke/git';
import {
  approvedCommits,
  branches,
  branchNameOf,
  clip,
  conclusions,
  journals,
  MAIN,
  oneLine,
  recoveries,
  refNameOf,
  runWorkspaces,
  sideRefs,
  taskFolder,
  teamThatGuardsGit,
} from '@convoke/state';
import { RunRepository } from './run-repository';
import { unmergedOf } from './worktrees';

const MAX_DIFF_CHARS = 100_000;
const MAX_SUMMARY_FILES = 100;

type RepositoryDefinition = NonNullable<Team['repository']>;

const summarize = ({ objects, base }: RunRepository, commit: string) =>
  objects.git.text(['diff', '--stat=100', `--stat-count=${MAX_SUMMARY_FILES}`, base, commit]);

/** Commits the run's files, and says what writing that commit to the repository would mean. */
export function propose(
  repository: RunRepository,
  run: Run,
  pushTo: string | undefined,
): Promise<{ commit: string | null; details: Record<string, unknown> }> {
  return repository.retrying(async () => {
    const main = await repository.tip(MAIN, oneLine(run.task, 72));
    const { commit } = main;
    if (commit === repository.base) return { commit: null, details: {} };

    const bytes = await repository.objects.git.bytes(['diff', repository.base, commit]);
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
        summary: await summarize(repository, commit),
        diff,
      },
    };
  });
}

/** Commits everything that is left, and bundles the run's branch with a recovery ref for all that is not on it. */
export function close(
  repository: RunRepository,
  run: Run,
  snapshot: Snapshot,
): Promise<RunGit & { bundle: string | null }> {
  const { bus } = repository.parts;
  const { objects, base } = repository;
  return repository.retrying(async () => {
    const admitted = (await bus.read.get(runWorkspaces(run.id))) !== undefined;
    const all = admitted ? await bus.read.all(branches, run.id) : [];
    const tips = await Promise.all(
      all.map(({ worktree }) =>
        repository.tip(worktree, worktree === MAIN ? oneLine(run.task, 72) : undefined),
      ),
    );
    // Recorded first, so that a second try delivers the same commits.
    await repository.publish(tips.map((from) => ({ from, to: from.commit })));

    const guarded = teamThatGuardsGit(snapshot) !== undefined;
    const answered = (await bus.read.get(conclusions(run.id)))?.answer != null;
    const approved = answered ? await bus.read.get(approvedCommits(run.id)) : undefined;
    const commit = approved ?? tips.find(({ branch }) => branch.worktree === MAIN)?.commit ?? base;
    const unmerged = (await unmergedOf(repository, tips, commit)).map((tip) => ({
      name: tip.branch.worktree || 'unapproved',
      commit: tip.commit,
    }));
    for (const { owner, refs: side } of await bus.read.all(sideRefs, run.id)) {
      for (const [name, tip] of side)
        if (!(await objects.contains(commit, tip)))
          unmerged.push({ name: `${owner} ${name.split('/').at(-1)}`, commit: tip });
    }
    const branch = `refs/heads/${branchNameOf(run.id)}`;
    const refs = new Map(commit === base ? [] : [[branch, commit]]);
    for (const [index, each] of [...(await bus.read.items(recoveries(run.id))), ...unmerged].entries())
      refs.set(`refs/convoke/${run.id}/recovery-${index + 1}-${refNameOf(each.name)}`, each.commit);

    for (const [ref, tip] of refs) await objects.git.run(['update-ref', ref, tip]);
    const bundle =
      refs.size > 0
        ? await repository.store(
            await objects.git.bytes(['bundle', 'create', '--quiet', '-', ...refs.keys(), `^${base}`]),
          )
        : null;
    return {
      base,
      commit: commit === base ? null : commit,
      summary: await summarize(repository, commit),
      refs: [...refs.keys()],
      cleared: guarded ? (approved ? [branch] : []) : [...refs.keys()],
      pushed: false,
      bundle,
    };
  });
}

/** Writes what is cleared to the repository that the team names. Returns whether it pushed. Doing it twice changes nothing. */
export async function deliverTo(
  { path, push }: RepositoryDefinition,
  url: string | undefined,
  { objects, parts }: RunRepository,
  { cleared, bundle }: { cleared: string[]; bundle: string | null },
  env: NodeJS.ProcessEnv,
): Promise<boolean> {
  if (!bundle || cleared.length === 0) return false;
  if (path) await fetchRefs(new Git(path, env), await parts.workspaces.blobs.get(bundle), cleared);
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
