import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Problem, shellWord, type RunView } from '@convoke/contracts';
import {
  commitWorkTree,
  fetchRefs,
  Git,
  openSource,
  operationInProgress,
  packRepository,
  workTreeState,
  type PackOptions,
  type RepositoryPack,
  type Source,
} from '@convoke/git';
import { isWithin } from '@convoke/workspace';
import { Api } from '../client/api';
import { Home } from '../home';
import { HOME_NAME } from '../home-paths';
import { CONVOKE, say } from '../terminal/output';
import { INCLUDE_ADVICE, KEY_FILE_REASON, KeyFiles } from './key-files';

const IS_ADDRESS = /^(\w+:\/\/|git@)/;
const MAX_NAMED = 8;

const named = (paths: string[]) =>
  paths.slice(0, MAX_NAMED).join(', ') +
  (paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '');

/** The bytes of a pack, and the fields of `request.repository` that describe it. */
export type RepositoryUpload = RepositoryPack;

/** What `--repo` sends. The repository is only read. */
export async function readRepository(
  folder: string,
  options: { ref?: string; uncommitted?: boolean; keyFiles?: KeyFiles } = {},
): Promise<RepositoryUpload> {
  const { uncommitted = false, keyFiles = new KeyFiles() } = options;
  const ref = options.ref === 'HEAD' ? undefined : options.ref;
  if (ref !== undefined && uncommitted)
    throw new Problem(
      'invalid',
      `Uncommitted changes lie on top of HEAD, not of ${ref}. Leave out --uncommitted or the ref.`,
    );
  if (IS_ADDRESS.test(folder))
    throw new Problem(
      'invalid',
      '--repo takes a folder. Clone the repository first, or put its address in a team file, as repository.url.',
    );
  try {
    const source = await openSource(new Git(folder, process.env), ref);
    if (uncommitted && !source.hasWorkTree)
      throw new Problem('invalid', 'it is bare, so it has no uncommitted changes. Leave --uncommitted out');
    if (source.subfolder)
      say(
        `${folder} is part of the repository ${source.git.folder}. The run gets all of it, so name ${source.subfolder} in the task.`,
      );
    const snapshot =
      ref === undefined && source.hasWorkTree
        ? await lookAtWorkTree(source, uncommitted, keyFiles)
        : undefined;
    return { ...(await packRepository(source, { snapshot })), ref: options.ref };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem('invalid', `The repository ${folder} cannot be used: ${error.message}.`);
  }
}

/** Says what of the work tree the run will not get. Returns what commits the rest, if that is `wanted`. */
async function lookAtWorkTree(
  { git, commit }: Source,
  wanted: boolean,
  keyFiles: KeyFiles,
): Promise<PackOptions['snapshot']> {
  const [state, operation] = await Promise.all([workTreeState(git), operationInProgress(git)]);
  const { changed, conflicting, dirtySubmodules } = state;
  if (wanted && conflicting.length > 0)
    throw new Problem(
      'invalid',
      `it has conflicts in ${named(conflicting)}. Resolve them and git add, or leave --uncommitted out`,
    );
  if (operation)
    say(`A ${operation} is in progress in ${git.folder}. The run starts from where HEAD is now.`);

  const whyLeftOut = reasonsToLeaveOut(git.folder);
  const heldBack = await keyFiles.heldBackAmong(git.folder, [
    ...changed,
    ...state.untracked.filter((path) => !whyLeftOut(path)),
  ]);
  const untracked = state.untracked.filter((path) => !whyLeftOut(path) && !heldBack.has(path));
  if (!wanted) {
    if ([changed, conflicting, dirtySubmodules, untracked].some((paths) => paths.length > 0))
      say(
        `${git.folder} has uncommitted changes. The run starts from its last commit, without them; --uncommitted sends them.`,
      );
    return undefined;
  }
  for (const why of new Set(state.untracked.map(whyLeftOut)))
    if (why) say(`Left out ${named(state.untracked.filter((path) => whyLeftOut(path) === why))} (${why}).`);
  if (heldBack.size > 0) say(`Left out ${named([...heldBack])} (${KEY_FILE_REASON}). ${INCLUDE_ADVICE}`);
  if (dirtySubmodules.length > 0)
    say(
      `Left out the changes inside ${named(dirtySubmodules)} (a submodule; commit them there to send them).`,
    );
  return (apart, scratch) =>
    commitWorkTree(
      apart,
      scratch,
      commit,
      untracked,
      changed.filter((path) => heldBack.has(path)),
    );
}

/** Why an untracked path is never sent, if it is not. */
function reasonsToLeaveOut(folder: string): (path: string) => string | undefined {
  const top = realpathSync(folder);
  const { path: written } = new Home();
  const home = existsSync(written) ? realpathSync(written) : written;
  return (path) => {
    if (path.split('/').includes(HOME_NAME) || (isWithin(home, top) && isWithin(join(top, path), home)))
      return "Convoke's home";
    if (path.endsWith('/')) return 'a repository of its own';
    return path.includes('\uFFFD') ? 'its name is not UTF-8' : undefined;
  };
}

/** Adds a run's refs to a repository. Returns whether they are there now. */
export async function fetchBranch(api: Api, run: string, folder: string, refs: string[]): Promise<boolean> {
  try {
    const { body } = await api.fetch('GET /v1/runs/:run/bundle', { run });
    await fetchRefs(new Git(folder, process.env), body ?? Buffer.of(), refs);
    for (const ref of refs)
      say(
        ref.startsWith('refs/heads/')
          ? `Branch ${ref.slice('refs/heads/'.length)} is in ${resolve(folder)}.`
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
  for (const note of git.notes ?? []) say(note);
  if (git.pushed) say(`Branch ${branch} is pushed.`);
  const left = folder || git.pushed ? git.refs.length - git.cleared.length : git.refs.length;
  if (left > 0)
    say(
      `To get all of the run's work:\n  ${CONVOKE} runs branch ${id} --repo ${shellWord(folder ?? 'FOLDER')}`,
    );
  return !folder || git.cleared.length === 0 || fetchBranch(api, id, folder, git.cleared);
}
