import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { asFields, asLines, Git, inScratchFolder, type TreeEntry } from '@convoke/git';
import pMap from 'p-map';

const PARALLEL_FILES = 16;

export interface Content {
  path: string;
  read: () => Promise<AsyncIterable<Uint8Array>>;
}

/**
 * A throwaway index and work tree, in which git applies every .gitattributes as it would for the user.
 * Those can name a filter, but the repository defines none. Only plain files are written here, never a link.
 */
export class Staging {
  private constructor(
    private readonly git: Git,
    private readonly scratch: string,
  ) {}

  static of<T>(repository: string, treeish: string, work: (staging: Staging) => Promise<T>): Promise<T> {
    return inScratchFolder(async (scratch) => {
      const tree = join(scratch, 'tree');
      await mkdir(tree);
      const env = { GIT_DIR: repository, GIT_WORK_TREE: tree, GIT_INDEX_FILE: join(scratch, 'index') };
      const git = new Git(tree).with(env);
      await git.run(['read-tree', treeish]);
      return work(new Staging(git, scratch));
    });
  }

  async set(entries: TreeEntry[]): Promise<void> {
    if (entries.length === 0) return;
    await this.git.run(['update-index', '--replace', '-z', '--index-info'], {
      input: asFields(entries.map(({ mode, oid, path }) => `${mode} ${oid}\t${path}`)),
    });
  }

  writeTree(): Promise<string> {
    return this.git.text(['write-tree']);
  }

  /** Those of the paths for which one of these attributes has a value that matches. */
  async having(paths: string[], wanted: Record<string, RegExp>): Promise<Set<string>> {
    const found = new Set<string>();
    if (paths.length === 0) return found;
    const fields = await this.git.fields(['check-attr', '--cached', '-z', '--stdin', '--all'], {
      input: asFields(paths),
    });
    for (let at = 0; at < fields.length; at += 3) {
      const [path = '', name = '', value = ''] = fields.slice(at, at + 3);
      if (Object.hasOwn(wanted, name) && wanted[name]?.test(value)) found.add(path);
    }
    return found;
  }

  /** Stores files as `git add` would. One that it refuses, as for a wrong encoding, has no id in the result. */
  async add(files: Content[]): Promise<Map<string, string>> {
    if (files.length === 0) return new Map();
    const place = async ({ path, read }: Content) => {
      await mkdir(dirname(join(this.git.folder, path)), { recursive: true });
      await writeFile(join(this.git.folder, path), await read());
    };
    await pMap(files, place, { concurrency: PARALLEL_FILES });
    const added = new Set(await this.addAccepted(files.map(({ path }) => path)));
    return new Map(
      (await this.git.fields(['ls-files', '--stage', '-z'])).flatMap((line) => {
        const path = line.slice(line.indexOf('\t') + 1);
        return added.has(path) ? [[path, line.slice(7, 47)] as const] : [];
      }),
    );
  }

  private async addAccepted(paths: string[]): Promise<string[]> {
    try {
      await this.git.run(['update-index', '--add', '--replace', '-z', '--stdin'], { input: asFields(paths) });
      return paths;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (paths.length === 1) return [];
      const half = paths.length >> 1;
      return [
        ...(await this.addAccepted(paths.slice(0, half))),
        ...(await this.addAccepted(paths.slice(half))),
      ];
    }
  }

  /** Stores bytes as they are. */
  async addVerbatim(files: Content[]): Promise<Map<string, string>> {
    if (files.length === 0) return new Map();
    const names = files.map((_, index) => join(this.scratch, `verbatim-${index}`));
    await pMap(files, async ({ read }, index) => writeFile(names[index] as string, await read()), {
      concurrency: PARALLEL_FILES,
    });
    const oids = await this.git.lines(['hash-object', '-w', '--no-filters', '--stdin-paths'], {
      input: asLines(names),
    });
    return new Map(files.map(({ path }, index) => [path, oids[index] as string]));
  }

  /** Writes out these files as a checkout would have them. Returns what reads one. */
  async checkOut(paths: string[]): Promise<(path: string) => Promise<Buffer>> {
    if (paths.length > 0)
      await this.git.run(['checkout-index', '--force', '-z', '--stdin'], { input: asFields(paths) });
    return (path) => readFile(join(this.git.folder, path));
  }
}
