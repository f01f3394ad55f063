import { posix } from 'node:path';
import type { FileEntry } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { MODES, type TreeEntry } from '@convoke/git';
import {
  foldersAbove,
  ignoringIn,
  isExecutable,
  sha256,
  streamEntry,
  type FileTree,
} from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { layoutOf } from './layout';
import { Staging } from './staging';
import type { Store } from './store';

const MAX_REMEMBERED = 100_000;
export const IN_LFS = { filter: /^lfs$/ };

type File = [path: string, entry: FileEntry];

/** What a workspace has changed since a commit. */
export interface Changes {
  own: TreeEntry[];
  /** Those inside submodules, with what stood there before. */
  inner: { before: TreeEntry[]; after: TreeEntry[] };
}

const modeOf = (entry: FileEntry) =>
  entry.type === 'link' ? MODES.link : isExecutable(entry) ? MODES.executable : MODES.file;
const oidOf = (entry: FileEntry) => (entry.type === 'blob' ? entry.oid : undefined);
const removed = (entry: TreeEntry): TreeEntry => ({ ...entry, mode: MODES.absent });

/** Turns a workspace's files into git's objects, with a few processes for any number of them. */
export class ChangeFinder {
  private readonly oids = new LRUCache<string, string>({ maxSize: MAX_REMEMBERED, sizeCalculation: () => 1 });

  constructor(private readonly store: Store) {}

  async since(head: string, files: FileTree, base: string): Promise<Changes> {
    const { git, blobs, lfs } = this.store;
    const [layout, isIgnored] = await Promise.all([layoutOf(git, head), ignoringIn(blobs, files)]);
    const submodules = new Set(layout.submodules);
    const isInner = (path: string) =>
      submodules.size > 0 && [...foldersAbove(path)].some((folder) => submodules.has(folder));
    const old = new Map([...layout.own, ...layout.inner].map((entry) => [entry.path, entry]));
    const isSame = (path: string, mode: string, oid: string | undefined) => {
      const before = old.get(path);
      return oid !== undefined && before?.mode === mode && [before.oid, lfs.get(before.oid)].includes(oid);
    };
    const suspects = [...files.entries()].filter(([path, entry]) =>
      old.has(path) ? !isSame(path, modeOf(entry), oidOf(entry)) : !isInTaskFolder(path) && !isIgnored(path),
    );
    let gone = [...old.values()].filter(({ path }) => !files.get(path));
    if (gone.some(({ path }) => isIgnored(path))) {
      // No workspace takes in an ignored file, so one that an agent has committed by force only seems deleted.
      const first = new Set((await git.list(base)).map(({ path }) => path));
      gone = gone.filter(({ path }) => !isIgnored(path) || first.has(path) || isInner(path));
    }
    const deleted = gone.filter(({ path }) => !isInner(path)).map(removed);
    const changed = (await this.hash(head, files, suspects, deleted, isInner)).filter(
      ({ path, mode, oid }) => !isSame(path, mode, oid),
    );
    const after = [...gone.map(removed), ...changed].filter(({ path }) => isInner(path));
    return {
      own: [...deleted, ...changed.filter(({ path }) => !isInner(path))],
      inner: { before: after.flatMap(({ path }) => old.get(path) ?? []), after },
    };
  }

  private async hash(
    head: string,
    files: FileTree,
    suspects: File[],
    deleted: TreeEntry[],
    isInner: (path: string) => boolean,
  ): Promise<TreeEntry[]> {
    const { git, blobs, lfs } = this.store;
    const isAttributes = ([path]: File) => posix.basename(path) === '.gitattributes' && !isInner(path);
    const rules = sha256(JSON.stringify([...files.entries()].filter(isAttributes)));
    const keyOf = (file: File) => JSON.stringify([file, rules]);
    const found = new Map(suspects.map((file) => [file[0], this.oids.get(keyOf(file))]));
    const entriesOf = (some: File[]) =>
      some.map(([path, entry]) => ({ path, mode: modeOf(entry), oid: found.get(path) as string }));
    const unknown = () => suspects.filter(([path]) => !found.get(path));
    const contentsOf = (some: File[]) =>
      some.map(([path, entry]) => ({ path, read: () => streamEntry(blobs, entry) }));
    const learn = (oids: Map<string, string>) => oids.forEach((oid, path) => found.set(path, oid));
    if (unknown().length === 0) return entriesOf(suspects);

    await Staging.of(git.folder, head, async (staging) => {
      const isPlain = ([path, entry]: File) => entry.type !== 'link' && !isInner(path);
      await staging.set(deleted);
      // The rules go in first, so that they hold for the rest.
      learn(await staging.add(contentsOf(suspects.filter(isAttributes).filter(isPlain))));
      learn(await staging.add(contentsOf(unknown().filter(isPlain))));
      learn(await staging.addVerbatim(contentsOf(unknown())));

      // LFS content that was moved or copied goes in as its pointer again.
      const pointers = new Map([...lfs].map(([pointer, content]) => [content, pointer]));
      const copies = [...found].flatMap(([path, oid = '']) => (pointers.has(oid) ? [path] : []));
      for (const path of await staging.having(copies, IN_LFS))
        found.set(path, pointers.get(found.get(path) as string));
    });
    for (const file of suspects) this.oids.set(keyOf(file), found.get(file[0]));
    return entriesOf(suspects);
  }
}
