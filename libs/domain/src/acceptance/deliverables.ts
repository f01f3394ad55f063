import { Problem, type Submission } from '@convoke/contracts';
import { pathMatcher, type Files } from '@convoke/workspace';

/** What the runtime itself sees of a task's deliverables in the submitted version. */
export function examineDeliverables(files: Files, deliverables: string[]): Submission['evidence'] {
  if (deliverables.length === 0) return [];
  const missing = deliverables.filter((path) => !exists(files, path));
  const detail =
    missing.length > 0
      ? `These deliverables are missing: ${missing.join(', ')}`
      : 'Every deliverable exists.';
  return [{ kind: 'deliverables', passed: missing.length === 0, detail, version: files.version }];
}

/** A deliverable is a file, a folder with something in it, or a glob with a match. A dangling link is none. */
function exists(files: Files, path: string): boolean {
  try {
    const resolved = files.resolve(path);
    if (files.tree.get(resolved) || files.tree.isFolder(resolved)) return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  if (!path.includes('*')) return false;
  const matches = pathMatcher([path]);
  return [...files.tree.entries()].some(([each, entry]) => entry.type !== 'link' && matches(each));
}
