export interface TreeRow<File> {
  /** A folder's ends with a slash. */
  path: string;
  name: string;
  depth: number;
  /** Absent for a folder. */
  file?: File;
}

interface Folder<File> {
  folders: Map<string, Folder<File>>;
  files: [name: string, file: File][];
}

const byName = <T>([a]: [string, T], [b]: [string, T]) => {
  const [left, right] = [a.toLowerCase(), b.toLowerCase()];
  return left < right ? -1 : left > right ? 1 : 0;
};

/** A tree as rows, with folders before files. A folder that holds only another shares its row. */
export function treeRows<File extends { path: string }>(files: File[]): TreeRow<File>[] {
  const root: Folder<File> = { folders: new Map(), files: [] };
  for (const file of files) {
    const names = file.path.split('/');
    let folder = root;
    for (const name of names.slice(0, -1)) {
      const inner = folder.folders.get(name) ?? { folders: new Map<string, Folder<File>>(), files: [] };
      folder.folders.set(name, inner);
      folder = inner;
    }
    folder.files.push([names.at(-1) ?? '', file]);
  }
  const rows: TreeRow<File>[] = [];
  function addFolder(folder: Folder<File>, above: string, name: string, depth: number): void {
    const [only] = folder.files.length === 0 && folder.folders.size === 1 ? folder.folders : [];
    if (only) return addFolder(only[1], above, `${name}/${only[0]}`, depth);
    rows.push({ path: `${above}${name}/`, name, depth });
    addContent(folder, `${above}${name}/`, depth + 1);
  }
  function addContent(folder: Folder<File>, above: string, depth: number): void {
    for (const [name, inner] of [...folder.folders].sort(byName)) addFolder(inner, above, name, depth);
    for (const [name, file] of folder.files.sort(byName)) rows.push({ path: file.path, name, depth, file });
  }
  addContent(root, '', 0);
  return rows;
}
