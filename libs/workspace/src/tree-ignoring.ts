import { posix } from 'node:path';
import type { FileEntry } from '@convoke/contracts';
import type { BlobStore } from './blob-store';
import { readEntry } from './entries';
import { ignoreRules, isIgnored, type IgnoreRules } from './ignoring';
import { isWithin, normalizePath } from './paths';
import type { FileTree } from './tree';

/** Whether git is to ignore a file of a workspace: its .gitignore files cover it, and it is no deliverable. */
export async function ignoringIn(store: BlobStore, files: FileTree): Promise<(path: string) => boolean> {
  const all: IgnoreRules = [];
  for (const [path, entry] of files.entries())
    if (posix.basename(path) === '.gitignore')
      all.push(ignoreRules(normalizePath(posix.dirname(path)), await readEntry(store, entry)));
  all.sort((a, b) => a.folder.length - b.folder.length);
  const isDeliverable = (entry?: FileEntry) => entry?.type === 'blob' && entry.deliverable === true;
  return (path) =>
    !isDeliverable(files.get(path)) &&
    isIgnored(
      all.filter(({ folder }) => isWithin(path, folder)),
      path,
      false,
    );
}
