import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { Git } from './command';

/** One commit with its files and none of its history, so that nothing done with it costs more in an old repository. */
export interface CommitPack {
  commit: string;
  pack: Buffer;
}

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-git-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Only reads the repository. */
export async function packCommit(git: Git, ref = 'HEAD'): Promise<CommitPack> {
  const commit = await git.text(['rev-parse', '--quiet', '--verify', '--end-of-options', `${ref}^{commit}`], {
    allow: 1,
  });
  if (!commit)
    throw new Problem(
      'invalid',
      ref === 'HEAD' ? 'it has no commit yet. Commit something first' : `it has no ref "${ref}"`,
    );
  if (commit.length !== 40)
    throw new Problem('invalid', 'it names objects by SHA-256, and Convoke works only with SHA-1');
  const objects = await git.bytes(['rev-list', '--objects', '--no-walk', commit]);
  return {
    commit,
    pack: await git.bytes(['pack-objects', '--quiet', '--stdout', '--window=0'], { input: objects }),
  };
}

/** Lends `work` a repository that holds one ref of `url`, as FETCH_HEAD. */
export function withFetched<T>(
  url: string,
  ref: string | undefined,
  env: NodeJS.ProcessEnv,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  return inScratchFolder(async (folder) => {
    const git = new Git(folder, env);
    await git.run(['init', '--quiet', '--bare', '--template=']);
    await git.run(['fetch', '--quiet', '--depth=1', '--no-tags', '--', url, ref ?? 'HEAD']);
    return work(git);
  });
}

/** Adds these refs from a bundle to a repository. Its checkout, its index and its other refs stay as they are. */
export function fetchRefs(git: Git, bundle: Uint8Array, refs: string[]): Promise<void> {
  return inScratchFolder(async (folder) => {
    await writeFile(join(folder, 'bundle'), bundle);
    const options = [
      '--quiet',
      '--no-tags',
      '--no-prune',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
    ];
    await git.run(['fetch', ...options, '--', join(folder, 'bundle'), ...refs.map((ref) => `${ref}:${ref}`)]);
  });
}
