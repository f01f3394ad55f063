import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { asFields, type Git } from './command';
import { refuseTooManyFiles } from './packing';

export const EMAIL = 'convoke@localhost';

export interface WorkTreeState {
  /** Tracked paths that differ from HEAD. */
  changed: string[];
  conflicting: string[];
  /** Files that are not ignored. A repository among them ends in a slash. */
  untracked: string[];
  /** Submodules with uncommitted changes of their own. */
  dirtySubmodules: string[];
}

/** How many fields come before the path, in each kind of line of `git status --porcelain=v2`. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, u: 10, '?': 1 };

export async function workTreeState(git: Git): Promise<WorkTreeState> {
  const state: WorkTreeState = { changed: [], conflicting: [], untracked: [], dirtySubmodules: [] };
  const args = ['status', '--porcelain=v2', '-z', '--no-renames', '--untracked-files=all'];
  for (const line of await git.fields(args)) {
    const fields = line.split(' ');
    const [kind = '', , submodule = ''] = fields;
    const path = fields.slice(FIELDS_BEFORE_PATH[kind]).join(' ');
    if (kind === '?') state.untracked.push(path);
    else if (kind === 'u') state.conflicting.push(path);
    else if (kind === '1') state[/^S.(M.|.U)$/.test(submodule) ? 'dirtySubmodules' : 'changed'].push(path);
  }
  return state;
}

/**
 * Commits the tracked files as they are on disk, and these untracked ones, on top of `head`. Undefined if that changes
 * nothing. It works on a copy of the index in `scratch`. The same files always give the same commit. The paths in
 * `heldBack` stay as `head` has them.
 */
export async function commitWorkTree(
  repository: Git,
  scratch: string,
  head: string,
  untracked: string[],
  heldBack: string[] = [],
): Promise<string | undefined> {
  refuseTooManyFiles(untracked.length);
  const [index, copy] = [await repository.pathOf('index'), join(scratch, 'index')];
  if (!existsSync(index))
    throw new Problem('invalid', 'its files are not checked out. Leave --uncommitted out');
  // Git tells by the index's time which files it must read again.
  await cp(index, copy, { preserveTimestamps: true });
  const date = `${await repository.text(['log', '-1', '--no-show-signature', '--format=%ct', head, '--'])} +0000`;
  const git = repository.with({
    GIT_INDEX_FILE: copy,
    GIT_AUTHOR_NAME: 'Convoke',
    GIT_AUTHOR_EMAIL: EMAIL,
    GIT_AUTHOR_DATE: date,
    GIT_COMMITTER_NAME: 'Convoke',
    GIT_COMMITTER_EMAIL: EMAIL,
    GIT_COMMITTER_DATE: date,
  });
  // By the first two, git and git-lfs would write into the repository.
  const settings = ['core.splitIndex=false', `lfs.storage=${join(scratch, 'lfs')}`, 'core.safecrlf=false'];
  const apart = settings.flatMap((each) => ['-c', each]);
  await git.run([...apart, 'add', '--update']);
  await git.run([...apart, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
    input: asFields(untracked),
  });
  if (heldBack.length > 0)
    await git.run([...apart, 'reset', '--quiet', head, '--pathspec-from-file=-', '--pathspec-file-nul'], {
      input: asFields(heldBack.map((path) => `:(literal)${path}`)),
    });
  const tree = await git.text([...apart, 'write-tree']);
  if (tree === (await git.resolve(`${head}^{tree}`))) return undefined;
  return git.text(['commit-tree', '--no-gpg-sign', '-p', head, '-m', 'Add uncommitted changes', tree]);
}
