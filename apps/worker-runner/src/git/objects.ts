import { mkdir, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { messageOf, Problem, type FileEntry, type FileWrite } from '@convoke/contracts';
import { Git, inScratchFolder, MODES, type TreeEntry } from '@convoke/git';
import { isInTaskFolder } from '@convoke/state';
import {
  ignoreRules,
  isExecutable,
  isIgnored,
  isWithin,
  normalizePath,
  readEntry,
  storeBytes,
  type BlobStore,
  type FileTree,
  type IgnoreRules,
} from '@convoke/workspace';
import pMap from 'p-map';

const OBJECTS_AT_ONCE = 500;
const PARALLEL_FILES = 16;
const TOO_OLD = 'Merging needs git 2.38 or later on the runner.';

export interface Signature {
  author: string;
  message: string;
}

/** Whether a workspace holds this entry. The rest, such as submodules, passes through commits untouched. */
function isShown({ mode, path }: TreeEntry): boolean {
  try {
    return (
      mode !== MODES.submodule &&
      normalizePath(path) === path &&
      !path.includes('\uFFFD') &&
      !isInTaskFolder(path)
    );
  } catch {
    return false;
  }
}

export const hasMarkers = (bytes: Buffer): boolean =>
  /^(<{7,}|>{7,}) [0-9a-f]{40}/m.test(bytes.toString('latin1'));
/** Where one side has a file and the other a folder, git moves the file to such a name. */
export const isDisplaced = (path: string): boolean => /~[0-9a-f]{40}$/.test(path);

const modeOf = (entry: FileEntry) =>
  entry.type === 'link' ? MODES.link : isExecutable(entry) ? MODES.executable : MODES.file;

/**
 * A bare repository that only the runtime writes. It has no hook, no configuration of an agent's and no checkout,
 * so it is safe to run git in it outside the sandbox.
 */
export class Objects {
  readonly git: Git;
  private readonly oids = new Map<string, string>();
  private base = '';

  constructor(
    readonly folder: string,
    private readonly blobs: BlobStore,
    private readonly prefix: string,
  ) {
    this.git = new Git(folder);
  }

  /** `base` stands as the first commit, since its history is not here. */
  async create(base: string): Promise<void> {
    this.base = base;
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await this.git.run(['init', '--quiet', '--bare', '--template=']);
    await writeFile(join(this.folder, 'shallow'), `${base}\n`);
  }

  async addPack(pack: Uint8Array, { trusted = true } = {}): Promise<void> {
    await this.git.run(['index-pack', '--stdin', ...(trusted ? [] : ['--strict'])], { input: pack });
  }

  /** What `tips` have and `known` have not. */
  pack(tips: string[], known: string[]): Promise<Buffer> {
    const input = [...tips, ...known.map((commit) => `^${commit}`), ''].join('\n');
    return this.git.bytes(['pack-objects', '--quiet', '--revs', '--stdout'], { input });
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.git.run(['merge-base', '--is-ancestor', ancestor, commit], { allow: 1 })).code === 0;
  }

  async parentsOf(commit: string): Promise<string[]> {
    return (await this.git.text(['rev-parse', `${commit}^@`])).split('\n');
  }

  commit(tree: string, parents: string[], { author, message }: Signature): Promise<string> {
    const env = {
      GIT_AUTHOR_NAME: `${author} (Convoke)`,
      GIT_AUTHOR_EMAIL: EMAIL,
      GIT_COMMITTER_NAME: 'Convoke',
      GIT_COMMITTER_EMAIL: EMAIL,
    };
    return this.git.text(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], {
      input: `${message.replaceAll('\0', '')}\n`,
      env,
    });
  }

  /** The tree of `head` with these files in place of its own. Undefined if they are its own. */
  async treeWith(head: string, files: FileTree): Promise<string | undefined> {
    const old = new Map((await this.git.list(head)).filter(isShown).map((entry) => [entry.path, entry]));
    const isLeftOut = await this.ignoring(files);
    const attributes = files.get('.gitattributes');
    const changed: TreeEntry[] = [];
    for (const [path, entry] of files.entries()) {
      if (isInTaskFolder(path) || (!old.has(path) && isLeftOut(path))) continue;
      const fresh = { path, mode: modeOf(entry), oid: await this.oidOf(path, entry, attributes) };
      if (old.get(path)?.oid !== fresh.oid || old.get(path)?.mode !== fresh.mode) changed.push(fresh);
      old.delete(path);
    }
    for (const entry of old.values()) {
      // No workspace takes in an ignored file, so one that an agent has committed by force only seems deleted.
      const isForced =
        isLeftOut(entry.path) &&
        !(await this.git.text(['ls-tree', this.base, '--', `:(literal)${entry.path}`]));
      if (!isForced) changed.unshift({ ...entry, mode: MODES.absent });
    }
    return changed.length > 0 ? this.edit(head, changed) : undefined;
  }

  private async ignoring(files: FileTree): Promise<(path: string) => boolean> {
    const all: IgnoreRules = [];
    for (const [path, entry] of files.entries())
      if (posix.basename(path) === '.gitignore')
        all.push(ignoreRules(normalizePath(posix.dirname(path)), await readEntry(this.blobs, entry)));
    all.sort((a, b) => a.folder.length - b.folder.length);
    return (path) =>
      isIgnored(
        all.filter(({ folder }) => isWithin(path, folder)),
        path,
        false,
      );
  }

  /** An index for a folder of this commit's files. What no workspace holds is marked, or `git add` would delete it. */
  async writeIndex(commit: string, path: string): Promise<void> {
    const env = { GIT_INDEX_FILE: path };
    await this.git.run(['read-tree', commit], { env });
    const input = (await this.git.list(commit))
      .flatMap((entry) => (isShown(entry) || entry.path.includes('\uFFFD') ? [] : [`${entry.path}\0`]))
      .join('');
    if (input)
      await this.git.run(['--work-tree=.', 'update-index', '--skip-worktree', '-z', '--stdin'], {
        env,
        input,
      });
  }

  /** What turns the files of one commit into those of another; without `from`, all of them. */
  async writesBetween(from: string | null, to: string): Promise<FileWrite[]> {
    const entries = (from ? await this.changes(from, to) : await this.git.list(to)).filter(isShown);
    const writes = entries.flatMap(({ mode, path }): FileWrite[] =>
      mode === MODES.absent ? [[path, null]] : [],
    );
    const present = entries.filter(({ mode }) => mode !== MODES.absent);
    for (let at = 0; at < present.length; at += OBJECTS_AT_ONCE) {
      const batch = present.slice(at, at + OBJECTS_AT_ONCE);
      const contents = await this.git.read(batch.map(({ oid }) => oid));
      const store = async ({ path, mode, oid }: TreeEntry, index: number): Promise<FileWrite> => {
        const bytes = contents[index] as Buffer;
        if (mode === MODES.link) return [path, { type: 'link', target: bytes.toString() }];
        return [
          path,
          {
            ...(await storeBytes(this.blobs, this.prefix, bytes, mode === MODES.executable)),
            oid,
          } as FileEntry,
        ];
      };
      writes.push(...(await pMap(batch, store, { concurrency: PARALLEL_FILES })));
    }
    return writes;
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

  private async changes(from: string, to: string): Promise<TreeEntry[]> {
    const fields = await this.git.fields(['diff-tree', '-r', '-z', '--no-renames', from, to]);
    return fields.flatMap((field, index) => {
      const [, mode = '', , oid = ''] = field.split(' ');
      return index % 2 === 0 ? [{ mode, oid, path: fields[index + 1] as string }] : [];
    });
  }

  private edit(treeish: string, entries: TreeEntry[]): Promise<string> {
    return inScratchFolder(async (folder) => {
      const env = { GIT_INDEX_FILE: join(folder, 'index') };
      await this.git.run(['read-tree', treeish], { env });
      await this.git.run(['update-index', '--replace', '-z', '--index-info'], {
        env,
        input: entries.map(({ mode, oid, path }) => `${mode} ${oid}\t${path}\0`).join(''),
      });
      return this.git.text(['write-tree'], { env });
    });
  }

  /** The top .gitattributes has its say on line endings. It can name a filter, but this repository defines none. */
  private async oidOf(path: string, entry: FileEntry, attributes: FileEntry | undefined): Promise<string> {
    if (entry.type === 'blob' && entry.oid) return entry.oid;
    const key = JSON.stringify([path, entry, attributes]);
    const hash = async () => {
      const input = await readEntry(this.blobs, entry);
      if (!attributes || entry.type === 'link') return this.add(input);
      return inScratchFolder(async (folder) => {
        await writeFile(join(folder, 'attributes'), await readEntry(this.blobs, attributes));
        return this.git.text(
          [
            '-c',
            `core.attributesFile=${join(folder, 'attributes')}`,
            'hash-object',
            '-w',
            '--stdin',
            `--path=${path}`,
          ],
          { input },
        );
      });
    };
    const oid = this.oids.get(key) ?? (await hash());
    this.oids.set(key, oid);
    return oid;
  }

  private add(bytes: Buffer): Promise<string> {
    return this.git.text(['hash-object', '-w', '--stdin', '--no-filters'], { input: bytes });
  }
}

export const EMAIL = 'convoke@localhost';
