import { Problem, type RunRequest, type RunView } from '@convoke/contracts';
import { fetchRefs, Git, packCommit } from '@convoke/git';
import { Api, route } from '../client/api';
import { CONVOKE, say, shellWord } from '../terminal/output';

/** The bytes of a pack, and the fields of `request.repository` that describe it. */
export type RepositoryUpload = { pack: Buffer } & Omit<NonNullable<RunRequest['repository']>, 'part'>;

/** What `--repo` sends. The repository is only read. */
export async function readRepository(
  folder: string,
  options: { ref?: string; uncommitted?: boolean } = {},
): Promise<RepositoryUpload> {
  const { ref } = options;
  try {
    const git = new Git(folder, process.env);
    const packed = await packCommit(git, ref);
    const changes = ref ? '' : await git.text(['status', '--porcelain'], { allow: 128 });
    if (changes) say(`${folder} has uncommitted changes. The run starts from its last commit, without them.`);
    return packed;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem('invalid', `The repository ${folder} cannot be used: ${error.message}.`);
  }
}

/** Adds a run's refs to a repository. Returns whether they are there now. */
export async function fetchBranch(api: Api, run: string, folder: string, refs: string[]): Promise<boolean> {
  try {
    const bundle = await (await api.fetch(route`/v1/runs/${run}/bundle`)).arrayBuffer();
    await fetchRefs(new Git(folder, process.env), new Uint8Array(bundle), refs);
    for (const ref of refs)
      say(
        ref.startsWith('refs/heads/')
          ? `Branch ${ref.slice('refs/heads/'.length)} is in ${folder}.`
          : `Work that was not merged is at ${ref}.`,
      );
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    say(
      `Cannot add the run's branch to ${folder}: ${error.message}\nIt is safe; get it with:\n  ${CONVOKE} runs branch ${run} --repo FOLDER`,
    );
    return false;
  }
}

/** Tells what a run did to its repository, and writes there what is cleared to go. */
export async function handOverBranch(
  api: Api,
  { id, git, branch }: RunView,
  folder: string | undefined,
): Promise<boolean> {
  if (!git) return true;
  say(git.summary || 'The run changed no file of the repository.');
  if (git.pushed) say(`Branch ${branch} is pushed.`);
  const left = folder || git.pushed ? git.refs.length - git.cleared.length : git.refs.length;
  if (left > 0)
    say(
      `To get all of the run's work:\n  ${CONVOKE} runs branch ${id} --repo ${shellWord(folder ?? 'FOLDER')}`,
    );
  return !folder || git.cleared.length === 0 || fetchBranch(api, id, folder, git.cleared);
}
