import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { Git } from './command';

/** A user's repository, and the commit in it that a run starts from. */
export interface Source {
  /** At the top of the work tree, if there is one. */
  git: Git;
  commit: string;
  hasWorkTree: boolean;
  /** The folder that was named, below the top; or ''. */
  subfolder: string;
}

export const NOT_SHA_1 =
  'it names objects by SHA-256, and Convoke works only with SHA-1. Send the folder with --files';

const invalid = (message: string) => new Problem('invalid', message);

/** Git's own words for these name no remedy, or do so on a later line. */
function explained(error: unknown, folder: string): unknown {
  const said = messageOf(error);
  const [, owned] = /dubious ownership in repository at ('.*')/.exec(said) ?? [];
  if (owned)
    return invalid(
      `it belongs to another user. If you trust it, run: git config --global --add safe.directory ${owned}`,
    );
  if (said.includes('cannot change to')) return invalid(`there is no folder ${resolve(folder)}`);
  return said.includes('not a git repository')
    ? invalid('it is not a git repository. Run git init and commit, or send the folder with --files')
    : error;
}

/** Finds the repository that holds a folder. Its errors read on from "it cannot be used:". */
export async function openSource(named: Git, ref = 'HEAD'): Promise<Source> {
  const [format, inside, up = '', subfolder = ''] = (
    await named
      .text(['rev-parse', '--show-object-format', '--is-inside-work-tree', '--show-cdup', '--show-prefix'])
      .catch((error: unknown) => {
        throw explained(error, named.folder);
      })
  ).split('\n');
  if (format !== 'sha1') throw invalid(NOT_SHA_1);
  const hasWorkTree = inside === 'true';
  const git = hasWorkTree && up ? named.at(await named.text(['rev-parse', '--show-toplevel'])) : named;
  const commit = await git.resolve(`${ref}^{commit}`);
  if (!commit)
    throw invalid(
      ref === 'HEAD'
        ? 'it has no commit yet. Commit something first'
        : `it has no ref "${ref}". Name a branch, a tag or a commit that it has`,
    );
  if (git === named) return { git, commit, hasWorkTree, subfolder: '' };
  // A folder that merely lies under a repository, such as one of dotfiles, must not send that repository.
  if (!(await git.resolve(`${commit}:${subfolder}`)))
    throw invalid(
      `it lies in the repository ${git.folder}, which has no commit of it. Name that repository, or send the folder with --files`,
    );
  return { git, commit, hasWorkTree, subfolder };
}

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

/** The merge, rebase or the like that the user has begun and not finished. */
export async function operationInProgress(git: Git): Promise<string | undefined> {
  const folder = await git.text(['rev-parse', '--absolute-git-dir']);
  return Object.entries(OPERATIONS).find(([name]) => existsSync(resolve(folder, name)))?.[1];
}
