import { posix } from 'node:path';
import type { FileEntry, SkillPackage } from '@convoke/contracts';
import {
  isExecutable,
  loadManifest,
  readEntry,
  saveManifest,
  storeBytes,
  type BlobStore,
} from '@convoke/workspace';
import pMap from 'p-map';
import { describeSkill } from './description';
import type { SkillFiles } from './files';

const PREFIX = 'skills';
const PARALLEL_FILES = 16;

/** Stores a skill's files, if it is sound. Equal content gives an equal package. */
export async function storeSkill(blobs: BlobStore, files: SkillFiles): Promise<SkillPackage> {
  const description = describeSkill(files);
  const entries = await pMap(
    files,
    async ([path, { bytes, executable }]): Promise<[string, FileEntry]> => [
      path,
      await storeBytes(blobs, PREFIX, bytes, executable),
    ],
    { concurrency: PARALLEL_FILES },
  );
  const manifest = await saveManifest(blobs, PREFIX, entries);
  return { ...description, manifest, sha256: posix.basename(manifest) };
}

export async function loadSkill(blobs: BlobStore, { manifest }: { manifest: string }): Promise<SkillFiles> {
  const files = await pMap(
    await loadManifest(blobs, manifest),
    async ([path, entry]) =>
      [path, { bytes: await readEntry(blobs, entry), executable: isExecutable(entry) }] as const,
    { concurrency: PARALLEL_FILES },
  );
  return new Map(files);
}
