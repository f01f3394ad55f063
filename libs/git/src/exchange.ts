import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Git } from './command';

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-git-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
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
export function fetchRefs(
  git: Git,
  bundle: Uint8Array | AsyncIterable<Uint8Array>,
  refs: string[],
): Promise<void> {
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
