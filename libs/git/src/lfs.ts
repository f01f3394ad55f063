import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { asLines, MODES, type Git } from './command';

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:([0-9a-f]{64})\nsize (\d+)\n$/;
/** Every pointer's length lies within these. */
const POINTER_BYTES = { min: 120, max: 150 };
/** Content beyond this stays a pointer, so that the pack keeps within its own limit. */
export const MAX_LFS_BYTES = 256 * 2 ** 20;

export const couldBeLfsPointer = (size: number): boolean =>
  size >= POINTER_BYTES.min && size <= POINTER_BYTES.max;

export function parseLfsPointer(bytes: Buffer): { sha256: string; size: number } | undefined {
  const [, sha256, size] = (couldBeLfsPointer(bytes.length) && POINTER.exec(bytes.toString('latin1'))) || [];
  return sha256 ? { sha256, size: Number(size) } : undefined;
}

/** The folder in which git-lfs keeps a repository's content. */
export async function lfsStoreOf(git: Git): Promise<string> {
  const [common, configured] = await Promise.all([
    git.text(['rev-parse', '--path-format=absolute', '--git-common-dir']),
    git.text(['config', 'lfs.storage'], { allow: 1 }),
  ]);
  return resolve(common, configured || 'lfs');
}

async function holds(path: string, { sha256, size }: { sha256: string; size: number }): Promise<boolean> {
  if (statSync(path, { throwIfNoEntry: false })?.size !== size) return false;
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex') === sha256;
}

/**
 * Writes the content of those of `blobs` that are pointers, as far as `stores` have it, and a tree that names each by
 * its pointer. Returns the tree and then its blobs. Nothing is downloaded, and git-lfs is not needed.
 */
export async function writeLfsContent(git: Git, blobs: string[], stores: string[]): Promise<string[]> {
  const found: { pointer: string; path: string }[] = [];
  let room = MAX_LFS_BYTES;
  for (const [index, bytes] of (await git.read(blobs)).entries()) {
    const pointer = parseLfsPointer(bytes);
    if (!pointer || pointer.size > room) continue;
    const { sha256 } = pointer;
    for (const store of stores) {
      const path = join(store, 'objects', sha256.slice(0, 2), sha256.slice(2, 4), sha256);
      if (!(await holds(path, pointer))) continue;
      found.push({ pointer: blobs[index] as string, path });
      room -= pointer.size;
      break;
    }
  }
  if (found.length === 0) return [];
  const contents = await git.lines(['hash-object', '-w', '--no-filters', '--stdin-paths'], {
    input: asLines(found.map(({ path }) => path)),
  });
  const entries = found.map(({ pointer }, index) => `${MODES.file} blob ${contents[index]}\t${pointer}`);
  return [await git.text(['mktree'], { input: asLines(entries) }), ...contents];
}
