import { Problem, type FileEntry } from '@convoke/contracts';
import type { BlobStore } from './blob-store';
import { permissionsOf, readEntry, storeBytes, withPermissions } from './entries';
import { foldersAbove, MOUNT_POINT, normalizePath, outside } from './paths';
import type { FileTree } from './tree';

const MAX_LINKS_FOLLOWED = 40;

export interface FilesOptions {
  tree: FileTree;
  version: number;
  store: BlobStore;
  /** Where new blobs go. */
  prefix: string;
  maxFileBytes: number;
  /** Repeats work until the store is back. For a stream, which the store cannot send again itself. */
  outlast?: <T>(work: () => Promise<T>) => Promise<T>;
}

export const megabytes = (bytes: number): string => `${Math.ceil((bytes / 2 ** 20) * 100) / 100} MB`;

/** One version of a workspace, with its content. Nothing here touches a real path, so no link can lead anywhere. */
export class Files implements FilesOptions {
  readonly tree: FileTree;
  readonly version: number;
  readonly store: BlobStore;
  readonly prefix: string;
  readonly maxFileBytes: number;
  readonly outlast: NonNullable<FilesOptions['outlast']>;

  constructor(options: FilesOptions) {
    this.tree = options.tree;
    this.version = options.version;
    this.store = options.store;
    this.prefix = options.prefix;
    this.maxFileBytes = options.maxFileBytes;
    this.outlast = options.outlast ?? ((work) => work());
  }

  /** Follows links as the kernel would. The result need not exist. */
  resolve(written: string, { followLast = true } = {}): string {
    const ahead = normalizePath(written).split('/');
    const behind: string[] = [];
    let followed = 0;
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      if (name === '' || name === '.') continue;
      if (name === '..') {
        if (behind.pop() === undefined) throw outside(written);
        continue;
      }
      const entry = this.tree.get([...behind, name].join('/'));
      if (entry?.type !== 'link' || (!followLast && ahead.length === 0)) {
        behind.push(name);
        continue;
      }
      if (++followed > MAX_LINKS_FOLLOWED)
        throw new Problem('invalid', `"${written}" is a loop of links. Delete one of them.`);
      const absolute = entry.target.startsWith('/');
      if (absolute && !`${entry.target}/`.startsWith(`${MOUNT_POINT}/`)) throw outside(written);
      if (absolute) behind.length = 0;
      ahead.unshift(...entry.target.slice(absolute ? MOUNT_POINT.length : 0).split('/'));
    }
    return normalizePath(behind.join('/'));
  }

  /** The file that a path leads to. */
  find(written: string, options?: { followLast: boolean }): { path: string; entry: FileEntry } {
    const path = this.resolve(written, options);
    const entry = this.tree.get(path);
    if (entry) return { path, entry };
    if (this.tree.isFolder(path))
      throw new Problem('invalid', `"${written}" is a folder. Name a file in it.`);
    const name = `/${path.slice(path.lastIndexOf('/') + 1)}`.toLowerCase();
    const [like] = [...this.tree.entries()].find(([each]) => `/${each}`.toLowerCase().endsWith(name)) ?? [];
    throw new Problem(
      'not_found',
      `There is no file "${written}". ${like ? `Did you mean "${like}"?` : 'List the files to see what there is.'}`,
    );
  }

  /** Where a write to this path would land. */
  target(written: string): string {
    const path = this.resolve(written);
    if (this.tree.isFolder(path))
      throw new Problem('invalid', `"${written}" is a folder. Name a file in it.`);
    const file = [...foldersAbove(path)].find((folder) => this.tree.get(folder));
    if (file)
      throw new Problem(
        'invalid',
        `"${file}" is a file, so "${written}" cannot lie under it. Choose another path.`,
      );
    return path;
  }

  read(entry: FileEntry): Promise<Buffer> {
    return readEntry(this.store, entry);
  }

  /** A text as its reader is shown it. It is for those who stream a file, and so pass `read` by. */
  mask(text: string): string {
    return text;
  }

  /** Stores the bytes, with the mode of the file that they replace. They join the workspace only with the step's result. */
  write(bytes: Uint8Array, replaced?: FileEntry | null): Promise<FileEntry> {
    const refusal = this.tooLarge(bytes.length);
    if (refusal)
      throw new Problem('too_large', `The file is not written: ${refusal}. Write less, or split it.`);
    return storeBytes(this.store, this.prefix, bytes).then((entry) =>
      withPermissions(entry, permissionsOf(replaced)),
    );
  }

  tooLarge(size: number): string | undefined {
    if (size <= this.maxFileBytes) return undefined;
    return `${megabytes(size)} is over the limit of ${megabytes(this.maxFileBytes)} a file (workspace.max_file_mb)`;
  }
}
