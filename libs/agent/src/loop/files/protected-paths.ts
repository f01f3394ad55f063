import type { FileEntry } from '@convoke/contracts';
import { pathMatcher, treeOf, type FileTree } from '@convoke/workspace';

/** The submitted files, with everything that is protected as it was when the task began. */
export function restoreProtected(submitted: FileTree, base: FileTree, patterns: string[]): FileTree {
  if (patterns.length === 0) return submitted;
  const isProtected = pathMatcher(patterns);
  const restored = new Map<string, FileEntry>([...base.entries()].filter(([path]) => isProtected(path)));
  const original = treeOf(new Map(restored));
  // A file or link put where a protected folder was must not stand in for it.
  const shadows = (path: string) => original.isFolder(path);
  for (const [path, entry] of submitted.entries())
    if (!isProtected(path) && !shadows(path)) restored.set(path, entry);
  return treeOf(restored);
}
