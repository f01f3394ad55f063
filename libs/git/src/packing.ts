import { existsSync } from 'node:fs';
import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MAX_ATTACHED_BYTES, MAX_ATTACHMENTS, Problem, type PackedRepository } from '@convoke/contracts';
import { asLines, MAX_PACK_BYTES, MODES, type Git, type TreeEntry } from './command';
import { inScratchFolder } from './exchange';
import { HISTORY_LIMITS, objectsOf, selectHistory, tagsOf, type HistoryLimits } from './history';
import { couldBeLfsPointer, lfsStoreOf, writeLfsContent } from './lfs';
import type { Source } from './source';

export const MAX_SUBMODULE_DEPTH = 8;
const SMALLER = 'Run on a smaller repository, or send the part that matters with --files';

export type RepositoryPack = PackedRepository & { pack: Buffer };

export interface PackOptions {
  /** Makes a commit on top of the source's, to start from. `git` writes into `scratch`, and not into the repository. */
  snapshot?: (git: Git, scratch: string) => Promise<string | undefined>;
  limits?: HistoryLimits;
}

export function refuseTooManyFiles(count: number): void {
  if (count > MAX_ATTACHMENTS)
    throw new Problem('too_large', `it has ${count} files, and the limit is ${MAX_ATTACHMENTS}. ${SMALLER}`);
}

export function refuseTooManyBytes(files: { path: string; size: number }[]): void {
  const huge = files.find(({ size }) => size >= MAX_PACK_BYTES - 1024);
  const mb = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)} MB`;
  if (huge)
    throw new Problem('too_large', `${huge.path} is over the limit of ${mb(MAX_PACK_BYTES)}. ${SMALLER}`);
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (bytes > MAX_ATTACHED_BYTES)
    throw new Problem(
      'too_large',
      `its files are ${mb(bytes)}, and the limit is ${mb(MAX_ATTACHED_BYTES)}. ${SMALLER}`,
    );
}

/** A partial clone may lack files of the commit itself. Asked to pack them, git gets them in one request. */
async function fetchMissingFiles(git: Git, commits: string[]): Promise<void> {
  if (!(await git.text(['config', '--get-regexp', 'promisor$|partialclone'], { allow: 1 }))) return;
  try {
    // A clone without trees gets those first.
    for (const commit of commits) await git.list(commit);
    const { missing } = await objectsOf(git, commits);
    if (missing.length > 0)
      await git.run(['pack-objects', '--quiet', '--stdout', '--window=0'], { input: asLines(missing) });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem(
      'invalid',
      `it is a partial clone that lacks some files of the commit, and its remote did not send them (${error.message}). Make the remote reachable, or use a full clone`,
    );
  }
}

interface Submodule {
  git: Git;
  files: TreeEntry[];
  lines: string[];
}

/** The submodules that are checked out and have the commit that `files` name, and theirs in turn. */
async function submodulesOf(parent: Git, files: TreeEntry[], depth = 1): Promise<Submodule[]> {
  const found: Submodule[] = [];
  for (const { mode, oid, path } of depth > MAX_SUBMODULE_DEPTH ? [] : files) {
    if (mode !== MODES.submodule || !existsSync(join(parent.folder, path, '.git'))) continue;
    const git = parent.at(join(parent.folder, path));
    // The run says which submodules it lacks, whatever the cause.
    const objects = await objectsOf(git, [oid]).catch(() => undefined);
    if (!objects?.lines.length || objects.missing.length > 0) continue;
    const own = await git.list(oid);
    found.push({ git, files: own, lines: objects.lines }, ...(await submodulesOf(git, own, depth + 1)));
  }
  return found;
}

/**
 * Packs a commit with its latest history and their tags, its submodules' files and its LFS content.
 * Nothing else of the repository is in the pack, and no object is written to it.
 */
export function packRepository(source: Source, options: PackOptions = {}): Promise<RepositoryPack> {
  return inScratchFolder(async (scratch) => {
    const objects = join(scratch, 'objects');
    const borrowFrom = async (each: Git) =>
      appendFile(join(objects, 'info/alternates'), `${await each.pathOf('objects')}\n`);
    for (const inner of ['info', 'pack']) await mkdir(join(objects, inner), { recursive: true });
    await borrowFrom(source.git);
    const git = source.git.with({ GIT_OBJECT_DIRECTORY: objects });

    await fetchMissingFiles(git, [source.commit]);
    const snapshot = await options.snapshot?.(git, scratch);
    const commit = snapshot ?? source.commit;
    const own = await git.list(commit);
    const submodules = source.hasWorkTree ? await submodulesOf(git, own) : [];
    for (const submodule of submodules) await borrowFrom(submodule.git);
    const entries = [own, ...submodules.map(({ files }) => files)]
      .flat()
      .filter(({ mode }) => mode !== MODES.submodule);
    refuseTooManyFiles(entries.length);
    const sizes = await git.describe(
      entries.map(({ oid }) => oid),
      'objectsize',
    );
    const files = entries.map((entry, index) => ({ ...entry, size: Number(sizes[index] ?? 0) }));
    refuseTooManyBytes(files);

    const small = new Set(files.flatMap(({ oid, size }) => (couldBeLfsPointer(size) ? [oid] : [])));
    const stores = await Promise.all([git, ...submodules.map((each) => each.git)].map(lfsStoreOf));
    const [lfs, history] = await Promise.all([
      writeLfsContent(git, [...small], [...stores, join(scratch, 'lfs')]),
      selectHistory(git, commit, snapshot ? 2 : 1, options.limits ?? HISTORY_LIMITS),
    ]);
    const tags = await tagsOf(git, history.commits);
    const lines = [history.lines, Object.values(tags), lfs, ...submodules.map((each) => each.lines)].flat();
    const pack = await git
      .bytes(['pack-objects', '--quiet', '--stdout', '--window=0', '--delta-base-offset'], {
        input: asLines(lines),
      })
      .catch((error: unknown) => {
        if (!(error instanceof Problem) || error.kind !== 'too_large') throw error;
        throw new Problem('too_large', `it packs to over ${MAX_PACK_BYTES / 2 ** 20} MB. ${SMALLER}`);
      });
    return { commit, tags, lfs: lfs[0], ...(snapshot && { uncommitted: true }), pack };
  });
}
