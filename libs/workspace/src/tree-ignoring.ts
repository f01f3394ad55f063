import { posix } from 'node:path';
import type { BlobStore } from './blob-store';
import { readEntry } from './entries';
import { ignoreRules, isIgnored, type IgnoreRules } from './ignoring';
import { isWithin, normalizePath } from './paths';
import type { FileTree } from './tree';

/** Whether the .gitignore files of a workspace cover a file. */
export async function ignoringIn(store: BlobStore, files: FileTree): Promise<(path: string) => boolean> {
  const all: IgnoreRules = [];
  for (const [path, entry] of files.entries())
    if (posix.basename(path) === '.gitignore')
      all.push(ignoreRules(normalizePath(posix.dirname(path)), await readEntry(store, entry)));
  all.sort((a, b) => a.folder.length - b.folder.length);
  return (path) =>
    isIgnored(
      all.filter(({ folder }) => isWithin(path, folder)),
      path,
      false,
    );
}
