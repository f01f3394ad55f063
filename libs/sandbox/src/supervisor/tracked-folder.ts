import {
  appendFileSync,
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { ignoreRules, isIgnored, type IgnoreRules } from '@convoke/workspace/ignoring';
import { attempt } from '../attempt';
import { listFiles } from './files';
import { ALWAYS_IGNORED, type Scan } from './protocol';

/** Tools put one of these in a folder that holds only what they can make again. */
const CACHE_TAGS = ['CACHEDIR.TAG', 'pyvenv.cfg'];
/** How long a file system's clock can stand still: one with fractions of a second, and one without. */
const TICK_MS = { fine: 20, coarse: 2000 };

/** How a file looked. Null if it had changed so lately that a further change could look the same. */
type Mark = Pick<Stats, 'ino' | 'size' | 'ctimeMs' | 'mtimeMs'> | null;

interface Directory {
  mark: Mark;
  /** The names to look at for as long as the directory itself does not change. */
  children: Map<string, Directory | { mark: Mark }>;
  gitignore?: { text: string; rules: IgnoreRules };
}

const emptyDirectory = (): Directory => ({ mark: null, children: new Map() });
const lstat = (path: string) => attempt(() => lstatSync(path || '.', { throwIfNoEntry: false }));
const under = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

function markOf({ ino, size, ctimeMs, mtimeMs }: Stats): Mark {
  const tickMs = ctimeMs % 1000 === 0 ? TICK_MS.coarse : TICK_MS.fine;
  return Date.now() - ctimeMs > tickMs ? { ino, size, ctimeMs, mtimeMs } : null;
}

const looksSame = (mark: Mark, stats: Stats) =>
  mark?.ctimeMs === stats.ctimeMs &&
  mark.mtimeMs === stats.mtimeMs &&
  mark.size === stats.size &&
  mark.ino === stats.ino;

function* filesIn(path: string, node: Directory | { mark: Mark }): Iterable<string> {
  if (!('children' in node)) yield path;
  else for (const [name, child] of node.children) yield* filesIn(under(path, name), child);
}

/** The working folder. Finding its changes takes one `stat` for each file, and lists only folders that changed. */
export class TrackedFolder {
  private readonly root = emptyDirectory();
  private readonly reportedAsIgnored = new Set(ALWAYS_IGNORED);
  private untracked = new Set<string>();
  /** Those of them that are single files, such as a new lockfile. Each is tracked once a command has changed it. */
  private readonly untouched = new Map<string, Stats>();

  track(paths: string[], untracked: string[]): string[] {
    this.untracked = new Set(untracked);
    for (const path of untracked) {
      const stats = lstat(path);
      if (stats?.isFile()) this.untouched.set(path, stats);
    }
    return paths.filter((path) => !this.note(path));
  }

  write(path: string, bytes: Buffer, { executable, append }: { executable: boolean; append: boolean }): void {
    if (append) appendFileSync(path, bytes);
    else {
      this.makeRoom(path);
      writeFileSync(path, bytes, { flag: 'wx', mode: executable ? 0o755 : 0o644 });
    }
    this.note(path);
  }

  link(path: string, target: string): void {
    this.makeRoom(path);
    symlinkSync(target, path);
    this.note(path);
  }

  /** Folders that this leaves empty go too. */
  remove(path: string): void {
    const names = path.split('/');
    const name = names.pop() as string;
    rmSync(path, { force: true, recursive: true });
    this.directoryAt(names).children.delete(name);
    while (names.length > 0 && attempt(() => (rmdirSync(names.join('/')), true))) names.pop();
  }

  scan(): Scan {
    this.trackTouched();
    const refs = ['HEAD', 'packed-refs', 'logs/refs/stash', 'refs', 'reftable']
      .flatMap((name) => listFiles(`.git/${name}`, Infinity) ?? [])
      .map(
        ({ path }) =>
          `${path} ${path.endsWith('packed-refs') ? lstat(path)?.ctimeMs : readFileSync(path, 'latin1')}`,
      );
    const scan: Scan = { touched: [], deleted: [], ignored: [], unreadable: [], refs: refs.join() };
    this.visit('', this.root, lstatSync('.'), { rules: [], rulesChanged: false, untracked: false }, scan);
    return scan;
  }

  private trackTouched(): void {
    for (const [path, before] of this.untouched) {
      const now = lstat(path);
      if (now?.mtimeMs === before.mtimeMs && now.size === before.size) continue;
      this.untouched.delete(path);
      this.untracked.delete(path);
      this.directoryAt(path.split('/').slice(0, -1)).mark = null;
    }
  }

  private visit(
    folder: string,
    directory: Directory,
    stats: Stats,
    above: { rules: IgnoreRules; rulesChanged: boolean; untracked: boolean },
    scan: Scan,
  ): void {
    if ((stats.mode & 0o700) !== 0o700) chmodSync(folder || '.', stats.mode | 0o700);
    const { children } = directory;
    const isSame = looksSame(directory.mark, stats);
    directory.mark = markOf(stats);
    const rulesChanged =
      ((!isSame || directory.gitignore !== undefined) && this.readGitignore(folder, directory)) ||
      above.rulesChanged;
    const rules = directory.gitignore ? [...above.rules, ...directory.gitignore.rules] : above.rules;
    const names =
      isSame && !rulesChanged
        ? children.keys()
        : new Set([...children.keys(), ...readdirSync(folder || '.')]);

    for (const name of names) {
      const path = under(folder, name);
      const found = lstat(path);
      let child = children.get(name);
      if (child && !('children' in child) && found && looksSame(child.mark, found)) continue;
      const isFile = found !== undefined && (found.isFile() || found.isSymbolicLink());
      const isFolder = found?.isDirectory() ?? false;
      if (child && !('children' in child ? isFolder : isFile)) {
        for (const gone of filesIn(path, child)) scan.deleted.push(gone);
        children.delete(name);
        child = undefined;
      }
      if (!found && name.includes('\uFFFD')) scan.unreadable.push(path);
      const untracked = above.untracked || this.untracked.has(path);
      if (!found || !(isFile || isFolder)) continue;
      if (!child && (untracked || this.passesOver(path, name, isFolder, rules, scan))) continue;
      if (isFolder) {
        children.set(name, (child ??= emptyDirectory()));
        this.visit(path, child as Directory, found, { rules, rulesChanged, untracked }, scan);
        continue;
      }
      children.set(name, { mark: markOf(found) });
      const link = found.isSymbolicLink() ? attempt(() => readlinkSync(path)) : undefined;
      if (!link && !(found.mode & 0o400)) chmodSync(path, found.mode | 0o400);
      scan.touched.push({ path, size: found.size, executable: Boolean(found.mode & 0o100), link });
    }
  }

  /** Returns whether the folder's own rules are not what they were. */
  private readGitignore(folder: string, directory: Directory): boolean {
    const path = under(folder, '.gitignore');
    const bytes = lstat(path)?.isFile() ? attempt(() => readFileSync(path)) : undefined;
    const text = bytes?.toString();
    if (text === directory.gitignore?.text) return false;
    directory.gitignore = bytes && { text: text as string, rules: [ignoreRules(folder, bytes)] };
    return true;
  }

  private passesOver(path: string, name: string, isFolder: boolean, rules: IgnoreRules, scan: Scan): boolean {
    const ignored =
      ALWAYS_IGNORED.includes(name) ||
      isIgnored(rules, path, isFolder) ||
      (isFolder && CACHE_TAGS.some((tag) => existsSync(`${path}/${tag}`)));
    if (ignored && !this.reportedAsIgnored.has(name)) scan.ignored.push(path);
    if (ignored) this.reportedAsIgnored.add(name);
    return ignored;
  }

  /** Returns whether the file is there. */
  private note(path: string): boolean {
    const stats = lstat(path);
    const names = path.split('/');
    const name = names.pop() as string;
    if (stats) this.directoryAt(names).children.set(name, { mark: markOf(stats) });
    return stats !== undefined;
  }

  private directoryAt(names: string[]): Directory {
    let directory = this.root;
    for (const name of names) {
      let child = directory.children.get(name);
      if (!child || !('children' in child)) directory.children.set(name, (child = emptyDirectory()));
      directory = child as Directory;
    }
    return directory;
  }

  /** A command may have left a link or a file where a folder belongs. */
  private makeRoom(path: string): void {
    for (let slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
      const folder = path.slice(0, slash);
      if (lstat(folder)?.isDirectory()) continue;
      rmSync(folder, { force: true });
      mkdirSync(folder);
    }
    rmSync(path, { force: true, recursive: true });
  }
}
