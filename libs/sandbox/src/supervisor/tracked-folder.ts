import { isUtf8 } from 'node:buffer';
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
import { IgnoredFiles, lstat, type Reason } from './ignored-files';
import { ALWAYS_IGNORED, type Scan } from './protocol';

/** Tools put one of these in a folder that holds only what they can make again. */
const CACHE_TAGS = ['CACHEDIR.TAG', 'pyvenv.cfg'];
/** How long a file system's clock can stand still: one with fractions of a second, and one without. */
const TICK_MS = { fine: 20, coarse: 2000 };

/** How a file looked. Null if it had changed so lately that a further change could look the same. */
type Mark = Pick<Stats, 'ino' | 'size' | 'ctimeMs' | 'mtimeMs'> | null;

/** `ino` with either time tells a file that was moved from a new one that has taken over its inode. */
interface File extends Pick<Stats, 'ino' | 'birthtimeMs' | 'mtimeMs'> {
  mark: Mark;
}

/** What holds in a folder because of those above it. */
interface Inherited {
  rules: IgnoreRules;
  rulesChanged: boolean;
  /** Set if no new file in it joins the workspace. */
  reason?: Reason;
}

/** One pass over the folder. `gone` holds the deleted files by inode. */
interface Pass extends Pick<Scan, 'touched' | 'deleted' | 'folders' | 'unreadable'> {
  gone: Map<number, File>;
}

interface Directory {
  mark: Mark;
  /** The names to look at for as long as the directory itself does not change. */
  children: Map<string, Directory | File>;
  isCache?: boolean;
  /** It was among the last scan's `folders`. */
  wasListed?: boolean;
  gitignore?: { text: string; rules: IgnoreRules };
}

const emptyDirectory = (): Directory => ({ mark: null, children: new Map() });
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

const fileOf = (stats: Stats): File => ({
  mark: markOf(stats),
  ino: stats.ino,
  birthtimeMs: stats.birthtimeMs,
  mtimeMs: stats.mtimeMs,
});

function* filesIn(path: string, node: Directory | File): Iterable<[string, File]> {
  if (!('children' in node)) yield [path, node];
  else for (const [name, child] of node.children) yield* filesIn(under(path, name), child);
}

function* foldersIn(path: string, node: Directory | File): Iterable<string> {
  if (!('children' in node)) return;
  yield path;
  for (const [name, child] of node.children) yield* foldersIn(under(path, name), child);
}

/** A tag that is one of the workspace's own files does not count. */
const isCache = (path: string, tracked?: Directory) =>
  CACHE_TAGS.some((tag) => !tracked?.children.has(tag) && existsSync(`${path}/${tag}`));

/** No later request could name such a file, so it goes at once. The step that made it is undone. */
function removeUnreadableNames(folder: string): void {
  for (const name of readdirSync(folder || '.', 'buffer'))
    if (!isUtf8(name))
      rmSync(Buffer.concat([Buffer.from(under(folder, '')), name]), { force: true, recursive: true });
}

/** The working folder. Finding its changes takes one `stat` for each file, and lists only folders that changed. */
export class TrackedFolder {
  private readonly root = emptyDirectory();
  private readonly ignored = new IgnoredFiles((path) => this.nodeAt(path) !== undefined);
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

  /** The last part of a file comes with its mode, which may forbid further writes. */
  write(path: string, bytes: Buffer, { mode, append }: { mode?: number; append: boolean }): void {
    if (append) appendFileSync(path, bytes);
    else {
      this.makeRoom(path);
      writeFileSync(path, bytes, { flag: 'wx' });
    }
    if (mode !== undefined && mode !== 0o644) chmodSync(path, mode);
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

  /** Of ignored files, it takes in the `deliverables`, and those that were moved there from the workspace. */
  scan(deliverables: string[]): Scan {
    this.trackTouched();
    const refs = ['HEAD', 'packed-refs', 'logs/refs/stash', 'refs', 'reftable']
      .flatMap((name) => listFiles(`.git/${name}`, Infinity) ?? [])
      .map(
        ({ path }) =>
          `${path} ${path.endsWith('packed-refs') ? lstat(path)?.ctimeMs : readFileSync(path, 'latin1')}`,
      );
    const pass: Pass = { touched: [], deleted: [], folders: [], unreadable: [], gone: new Map() };
    this.visit('', this.root, lstatSync('.'), { rules: [], rulesChanged: false }, pass);
    this.ignored.prune();
    for (const [path, stats] of this.ignored.deliverables(deliverables)) this.take(path, stats, pass);
    this.takeMoved(pass);
    const { touched, deleted, folders, unreadable } = pass;
    return { touched, deleted, folders, unreadable, ignored: this.ignored.news(), refs: refs.join() };
  }

  /** Otherwise a move into an ignored folder would be recorded as a delete. */
  private takeMoved(pass: Pass): void {
    if (pass.gone.size === 0) return;
    const isMoved = (file: Omit<File, 'mark'>) => {
      const old = pass.gone.get(file.ino);
      const isSame =
        old?.mtimeMs === file.mtimeMs || (file.birthtimeMs > 0 && old?.birthtimeMs === file.birthtimeMs);
      return isSame && pass.gone.delete(file.ino);
    };
    for (const { path } of pass.touched) isMoved(this.nodeAt(path) as File);
    for (const [path, stats] of this.ignored.all()) {
      if (pass.gone.size === 0) return;
      if (isMoved(stats)) this.take(path, stats, pass);
    }
  }

  private take(path: string, stats: Stats, { touched }: Pass): void {
    this.note(path, stats);
    const link = stats.isSymbolicLink() ? attempt(() => readlinkSync(path)) : undefined;
    if (!link && !(stats.mode & 0o400)) chmodSync(path, stats.mode | 0o400);
    touched.push({ path, size: stats.size, mode: stats.mode & 0o777, link });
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

  private visit(folder: string, directory: Directory, stats: Stats, above: Inherited, pass: Pass): void {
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

    if (!isSame) directory.isCache = folder !== '' && isCache(folder, directory);
    const reasonHere = above.reason ?? (directory.isCache ? 'cache' : undefined);

    for (const name of names) {
      const path = under(folder, name);
      const found = lstat(path);
      let child = children.get(name);
      if (child && !('children' in child) && found && looksSame(child.mark, found)) continue;
      const isFile = found !== undefined && (found.isFile() || found.isSymbolicLink());
      const isFolder = found?.isDirectory() ?? false;
      if (child && !('children' in child ? isFolder : isFile)) {
        for (const [gone, file] of filesIn(path, child)) {
          pass.deleted.push(gone);
          pass.gone.set(file.ino, file);
        }
        for (const gone of foldersIn(path, child)) pass.folders.push([gone, null]);
        children.delete(name);
        child = undefined;
      }
      const reason = ALWAYS_IGNORED.includes(name)
        ? 'dependency'
        : (reasonHere ?? (this.untracked.has(path) ? 'setup' : undefined));
      if (!found && name.includes('\uFFFD') && !reason && !isIgnored(rules, path, false)) {
        pass.unreadable.push(path);
        removeUnreadableNames(folder);
      }
      if (!found || !(isFile || isFolder)) continue;
      if (!child) {
        const why = isFolder && isCache(path) && reason !== 'dependency' ? 'cache' : reason;
        if (why || isIgnored(rules, path, isFolder)) {
          this.ignored.add(path, why ?? 'rule');
          continue;
        }
      }
      if (isFolder) {
        children.set(name, (child ??= emptyDirectory()));
        this.visit(path, child as Directory, found, { rules, rulesChanged, reason }, pass);
      } else this.take(path, found, pass);
    }

    const mode = (stats.mode & 0o777) | 0o700;
    const isListed = folder !== '' && (children.size === 0 || mode !== 0o755);
    if (isListed || directory.wasListed) pass.folders.push([folder, isListed ? mode : null]);
    directory.wasListed = isListed;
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

  /** Returns whether the file is there. */
  private note(path: string, stats = lstat(path)): boolean {
    const names = path.split('/');
    const name = names.pop() as string;
    if (stats) this.directoryAt(names).children.set(name, fileOf(stats));
    return stats !== undefined;
  }

  private nodeAt(path: string): Directory | File | undefined {
    let node: Directory | File | undefined = this.root;
    for (const name of path.split('/'))
      node = node && 'children' in node ? node.children.get(name) : undefined;
    return node;
  }

  private directoryAt(names: string[]): Directory {
    let directory = this.root;
    for (const name of names) {
      let child = directory.children.get(name);
      if (!child || !('children' in child)) directory.children.set(name, (child = emptyDirectory()));
      directory = child;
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
