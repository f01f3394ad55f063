import { MAX_SUBMODULE_DEPTH, MODES, refuseTooManyFiles, type Git, type TreeEntry } from '@convoke/git';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { normalizePath } from '@convoke/workspace';

/** How a commit appears as a workspace. */
export interface Layout {
  /** The commit's own files. */
  own: TreeEntry[];
  /** The files of its submodules, under their paths. No commit of the run holds them. */
  inner: TreeEntry[];
  /** Every submodule's path, and those whose files are not here. */
  submodules: string[];
  emptySubmodules: string[];
  /** Files that no workspace can hold. They pass through commits untouched. */
  hidden: string[];
}

/** Whether a workspace holds this entry as a file. */
export function isShown({ mode, path }: TreeEntry): boolean {
  try {
    return (
      mode !== MODES.submodule &&
      normalizePath(path) === path &&
      !path.includes('\uFFFD') &&
      path !== 'tasks' &&
      !isInTaskFolder(path)
    );
  } catch {
    return false;
  }
}

export async function layoutOf(git: Git, commit: string): Promise<Layout> {
  const layout: Layout = { own: [], inner: [], submodules: [], emptySubmodules: [], hidden: [] };
  const visit = async (oid: string, under: string, depth: number): Promise<void> => {
    const links: TreeEntry[] = [];
    for (const listed of await git.list(oid)) {
      const entry = under ? { ...listed, path: under + listed.path } : listed;
      if (entry.mode === MODES.submodule) links.push(entry);
      else if (isShown(entry)) (under ? layout.inner : layout.own).push(entry);
      else layout.hidden.push(entry.path);
    }
    const types = await git.describe(
      links.map((link) => link.oid),
      'objecttype',
    );
    for (const [index, link] of links.entries()) {
      refuseTooManyFiles(layout.submodules.push(link.path) + layout.inner.length);
      if (types[index] === 'commit' && depth < MAX_SUBMODULE_DEPTH)
        await visit(link.oid, `${link.path}/`, depth + 1);
      else layout.emptySubmodules.push(link.path);
    }
  };
  await visit(commit, '', 0);
  return layout;
}
