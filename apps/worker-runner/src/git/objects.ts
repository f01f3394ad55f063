import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf, Problem, type FileWrite } from '@convoke/contracts';
import { asFields, asLines, EMAIL, Git, inScratchFolder, MODES, type TreeEntry } from '@convoke/git';
import type { BlobStore, FileTree } from '@convoke/workspace';
import pMap from 'p-map';
import { ChangeFinder, type Changes } from './from-workspace';
import { isShown, layoutOf } from './layout';
import type { Outline } from './outline';
import { Staging } from './staging';
import type { Store } from './store';
import { storeFiles } from './to-workspace';

const TOO_OLD = 'Merging needs git 2.38 or later on the runner.';
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

export interface Signature {
  author: string;
  message: string;
  /** With one, the same tree and parents always give the same commit. */
  date?: string;
}

export const hasMarkers = (bytes: Buffer): boolean =>
  /^(<{7,}|>{7,}) [0-9a-f]{40}/m.test(bytes.toString('latin1'));
/** Where one side has a file and the other a folder, git moves the file to such a name. */
export const isDisplaced = (path: string): boolean => /~[0-9a-f]{40}$/.test(path);

/**
 * A bare repository that only the runtime writes. It has no hook, no configuration of an agent's and no checkout,
 * so it is safe to run git in it outside the sandbox.
 */
export class Objects implements Store {
  readonly git: Git;
  readonly lfs = new Map<string, string>();
  private readonly finder = new ChangeFinder(this);
  private base = '';

  constructor(
    readonly folder: string,
    readonly blobs: BlobStore,
    readonly prefix: string,
  ) {
    this.git = new Git(folder);
  }

  /** It can read the objects of `lenders`, for as long as those are there. */
  async create(lenders: Objects[] = []): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await this.git.run(['init', '--quiet', '--bare', '--template=']);
    if (lenders.length === 0) return;
    const folders = lenders.map(({ folder }) => join(folder, 'objects'));
    await writeFile(join(this.folder, 'objects/info/alternates'), asLines(folders));
  }

  /** These commits stand as the first, since their parents are not here. */
  async cutAt(shallow: string[]): Promise<void> {
    if (shallow.length > 0) await writeFile(join(this.folder, 'shallow'), asLines(shallow));
  }

  /** Makes a repository of the packs that a run began with. */
  async arrange(base: string, { source, shallow, tags }: Outline): Promise<void> {
    this.base = base;
    await this.cutAt(shallow);
    const updates = Object.entries(tags).flatMap(([name, oid]) => [`update refs/tags/${name}`, oid, '']);
    if (updates.length > 0) await this.git.run(['update-ref', '-z', '--stdin'], { input: asFields(updates) });
    for (const { path, oid } of source.lfs ? await this.git.list(source.lfs) : []) this.lfs.set(path, oid);
  }

  /** The blob store has the durable copy, so this one is not flushed. */
  async addPack(pack: Uint8Array | Readable, { trusted = true } = {}): Promise<void> {
    await this.git.run(['-c', 'core.fsync=none', 'index-pack', '--stdin', ...(trusted ? [] : ['--strict'])], {
      input: pack,
    });
  }

  /** What `tip` reaches and `other` has not. Their histories may be cut at different commits. */
  async packLacking(tip: string, other: Objects): Promise<Buffer> {
    const oids = await this.git.lines(['rev-list', '--objects', '--no-object-names', tip, '--']);
    const types = await other.git.describe(oids, 'objecttype');
    const input = asLines(oids.filter((_, index) => !types[index]));
    return this.git.bytes(['pack-objects', '--quiet', '--stdout'], { input });
  }

  /** What `tips` have and `known` have not. */
  pack(tips: string[], known: string[]): AsyncIterable<Uint8Array> {
    const input = [...tips, ...known.map((commit) => `^${commit}`), ''].join('\n');
    return this.git.stream(['pack-objects', '--quiet', '--revs', '--stdout'], { input });
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.git.run(['merge-base', '--is-ancestor', ancestor, commit], { allow: 1 })).code === 0;
  }

  async parentsOf(commit: string): Promise<string[]> {
    return (await this.git.text(['rev-parse', `${commit}^@`])).split('\n');
  }

  commit(tree: string, parents: string[], { author, message, date }: Signature): Promise<string> {
    const env = {
      GIT_AUTHOR_NAME: `${author} (Convoke)`,
      GIT_AUTHOR_EMAIL: EMAIL,
      GIT_COMMITTER_NAME: 'Convoke',
      GIT_COMMITTER_EMAIL: EMAIL,
      ...(date && { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }),
    };
    return this.git.text(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], {
      input: `${message.replaceAll('\0', '')}\n`,
      env,
    });
  }

  changesSince(head: string, files: FileTree): Promise<Changes> {
    return this.finder.since(head, files, this.base);
  }

  /** The tree of `head` with these files in place of its own. Undefined if they are its own. */
  async treeWith(head: string, files: FileTree): Promise<string | undefined> {
    const { own } = await this.changesSince(head, files);
    return own.length > 0 ? this.edit(head, own) : undefined;
  }

  /**
   * An index for a folder of this commit's files. One that is there keeps what it knows of files that are the same.
   * Where the folder differs from the commit by design, the entry is marked, or `git add` would take that for a change.
   */
  async writeIndex(commit: string, path: string): Promise<void> {
    const git = this.git.with({ GIT_INDEX_FILE: path });
    const discard = () => rm(path, { force: true, recursive: true });
    const read = () => git.run(['read-tree', '--reset', '-i', commit]);
    // Git would write through a link.
    if (!(await lstat(path).catch(() => undefined))?.isFile()) await discard();
    await read().catch(() => discard().then(read));
    // As latin1, a name that is not UTF-8 keeps its bytes.
    const lines = (await git.bytes(['ls-tree', '-r', '-z', commit])).toString('latin1').split('\0');
    const marked = lines.slice(0, -1).flatMap((line) => {
      const [mode = '', , oid = ''] = line.split(/[ \t]/, 3);
      const name = line.slice(line.indexOf('\t') + 1);
      const entry = { mode, oid, path: Buffer.from(name, 'latin1').toString() };
      return isShown(entry) && !this.lfs.has(oid) ? [] : [name];
    });
    if (marked.length > 0)
      await git.run(['--work-tree=.', 'update-index', '--skip-worktree', '-z', '--stdin'], {
        input: Buffer.from(asFields(marked), 'latin1'),
      });
  }

  /** What turns the files of one commit into those of another. */
  async writesBetween(from: string, to: string): Promise<FileWrite[]> {
    const { entries, submodules } = await this.changes(from, to);
    const inner = submodules ? await this.changesInSubmodules(from, to) : [];
    const own = entries.filter(isShown);
    const isPresent = ({ mode }: TreeEntry) => mode !== MODES.absent;
    const { files } = await storeFiles(this, to, own.filter(isPresent), inner.filter(isPresent));
    const gone = [...own, ...inner].filter((entry) => !isPresent(entry));
    return [...gone.map(({ path }): FileWrite => [path, null]), ...files];
  }

  /** With a `side`, that side wins wherever the two conflict. Otherwise, or where no side can simply win, the conflicts stay `open`. */
  async merge(
    ours: string,
    theirs: string,
    side?: 'ours' | 'theirs',
  ): Promise<{ tree: string; conflicts: string[]; open: boolean }> {
    const [tree = '', ...lines] = await this.git
      .fields(['merge-tree', '--write-tree', '--no-messages', '-z', ours, theirs], { allow: 1 })
      .catch((error: unknown) => {
        throw /unknown rev --write-tree|merge-tree <base-tree>|--trivial-merge/.test(messageOf(error))
          ? new Problem('invalid', TOO_OLD)
          : error;
      });
    const stages = new Map<string, TreeEntry[]>();
    for (const line of lines.filter(Boolean)) {
      const [mode = '', oid = '', stage] = line.split(/[ \t]/, 3);
      const path = line.slice(line.indexOf('\t') + 1);
      stages.set(path, Object.assign(stages.get(path) ?? [], { [Number(stage)]: { mode, oid, path } }));
    }
    const conflicts = [...stages.keys()];
    const unsettled = { tree, conflicts, open: conflicts.length > 0 };
    if (!side || conflicts.length === 0 || conflicts.some(isDisplaced)) return unsettled;
    const resolved = await pMap(stages, ([path, versions]) => this.favour(side, path, versions), {
      concurrency: 4,
    });
    // When both sides have renamed and changed a file, git marks the conflict in each side's own copy.
    const contents = await this.git.read(
      resolved.flatMap(({ mode, oid }) => (mode.startsWith('100') ? [oid] : [])),
    );
    return contents.some(hasMarkers)
      ? unsettled
      : { tree: await this.edit(tree, resolved), conflicts, open: false };
  }

  /** Takes one side of each conflicting hunk, or its whole file where there are no hunks to speak of. */
  private async favour(
    side: 'ours' | 'theirs',
    path: string,
    [, base, ours, theirs]: (TreeEntry | undefined)[],
  ): Promise<TreeEntry> {
    const winner = (side === 'ours' ? ours : theirs) ?? { path, mode: MODES.absent, oid: '0'.repeat(40) };
    if (!base || !ours || !theirs || [ours, theirs].some(({ mode }) => !mode.startsWith('100')))
      return winner;
    const contents = await this.git.read([ours.oid, base.oid, theirs.oid]);
    if (contents.some((bytes) => bytes.includes(0))) return winner;
    return inScratchFolder(async (folder) => {
      const names = contents.map((_, index) => join(folder, String(index)));
      await Promise.all(contents.map((bytes, index) => writeFile(names[index] as string, bytes)));
      return {
        ...winner,
        oid: await this.add(await this.git.bytes(['merge-file', '--stdout', `--${side}`, ...names])),
      };
    });
  }

  /** `submodules` says whether one was added, moved to another commit or removed. */
  async changes(from: string, to: string): Promise<{ entries: TreeEntry[]; submodules: boolean }> {
    const fields = await this.git.fields(['diff-tree', '-r', '-z', '--no-renames', from, to]);
    let submodules = false;
    const entries = fields.flatMap((field, index) => {
      if (index % 2 === 1) return [];
      const [before, mode = '', , oid = ''] = field.slice(1).split(' ');
      submodules ||= [before, mode].includes(MODES.submodule);
      return [{ mode, oid, path: fields[index + 1] as string }];
    });
    return { entries, submodules };
  }

  private async changesInSubmodules(from: string, to: string): Promise<TreeEntry[]> {
    const [before, after] = await Promise.all([layoutOf(this.git, from), layoutOf(this.git, to)]);
    const old = new Map(before.inner.map((entry) => [entry.path, entry]));
    const kept = new Set(after.inner.map(({ path }) => path));
    return [
      ...before.inner.flatMap((entry) => (kept.has(entry.path) ? [] : [{ ...entry, mode: MODES.absent }])),
      ...after.inner.filter(
        ({ path, mode, oid }) => old.get(path)?.oid !== oid || old.get(path)?.mode !== mode,
      ),
    ];
  }

  edit(treeish: string, entries: TreeEntry[]): Promise<string> {
    return Staging.of(this.folder, treeish, async (staging) => {
      await staging.set(entries);
      return staging.writeTree();
    });
  }

  private add(bytes: Buffer): Promise<string> {
    return this.git.text(['hash-object', '-w', '--stdin', '--no-filters'], { input: bytes });
  }
}
