import { lstatSync, type BigIntStats } from 'node:fs';
import {
  chmod,
  lstat,
  mkdir,
  readdir,
  readFile,
  readlink,
  rm,
  rmdir,
  symlink,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { join, posix } from 'node:path';
import { messageOf, type FileChange, type FileEntry } from '@convoke/contracts';
import { listOf } from '@convoke/state';
import {
  foldersAbove,
  ignoreRules,
  isExecutable,
  isIgnored,
  normalizePath,
  sameEntry,
  type Files,
  type IgnoreRules,
} from '@convoke/workspace';
import pMap from 'p-map';

export const ALWAYS_IGNORED = ['node_modules', '.git', '__pycache__', '.pytest_cache', '.venv'];
const PARALLEL_FILES = 16;
const MAX_NAMED_PATHS = 5;
/** File times are coarse. With an earlier one, even a write in the same instant shows. */
const BACKDATE_MS = 2000;

/** What is on disk at a path. `entry` is null if that could not be saved. */
type Known = { entry: FileEntry | null; mark: string };

const markOf = (stats: BigIntStats) =>
  [stats.ino, stats.size, stats.mode, stats.mtimeNs, stats.ctimeNs].join();

/** A workspace as real files, for commands. It is only a cache: what counts is what `collect` finds. */
export class Folder {
  private readonly known = new Map<string, Known>();
  private readonly reportedAsIgnored = new Set(ALWAYS_IGNORED);

  /** What the team's setup has put here. No workspace holds it. */
  setup: { key: string | null; paths: string[] } = { key: null, paths: [] };
  /** The commits that its .git stands at, as far as the runtime knows. */
  gitState: string | null = null;

  constructor(readonly path: string) {}

  /** Makes the folder hold this version, writing only what differs. */
  async show(files: Files): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    for (const [path, { entry }] of this.known) {
      if (entry && sameEntry(entry, files.tree.get(path))) continue;
      this.known.delete(path);
      await rm(join(this.path, path), { force: true });
      for (const folder of [...foldersAbove(path)].reverse())
        if (!files.tree.isFolder(folder)) await rmdir(join(this.path, folder)).catch(() => {});
    }
    const missing = [...files.tree.entries()].filter(([path]) => !this.known.has(path));
    // A command may have left a link where a folder belongs, and a write through it would land outside.
    for (const folder of new Set(missing.flatMap(([path]) => [...foldersAbove(path)]))) {
      const real = join(this.path, folder);
      if ((await lstat(real).catch(() => undefined))?.isDirectory()) continue;
      await rm(real, { force: true });
      await mkdir(real);
    }
    const placeable = missing.filter(([path]) => !files.tree.isFolder(path));
    await pMap(placeable, ([path, entry]) => this.place(files, path, entry), { concurrency: PARALLEL_FILES });
  }

  /** What a command has changed since `show`, with the new content stored. */
  async collect(files: Files, maxNewFiles: number): Promise<{ changes: FileChange[]; notes: string[] }> {
    const unsaved = new Map<string, string[]>();
    const note = (why: string, path: string) =>
      unsaved
        .set(why, unsaved.get(why) ?? [])
        .get(why)
        ?.push(path);
    const onDisk = await this.walk(files, note);
    const changes: FileChange[] = [];
    for (const [path, { entry }] of this.known) {
      if (onDisk.has(path)) continue;
      this.known.delete(path);
      changes.push({ path, before: entry, after: null });
    }
    let room = maxNewFiles + changes.length;
    const take = async ([path, stats]: [string, BigIntStats]) => {
      const before = this.known.get(path)?.entry ?? null;
      const refusal =
        !before && room-- <= 0
          ? `agents may make ${maxNewFiles} files (workspace.max_files)`
          : files.tooLarge(Number(stats.size));
      const after = refusal ? null : await this.store(files, path, stats);
      this.known.set(path, { entry: after, mark: markOf(stats) });
      if (refusal) note(refusal, path);
      else if (!sameEntry(before, after)) changes.push({ path, before, after });
    };
    const touched = [...onDisk].filter(([path, stats]) => this.known.get(path)?.mark !== markOf(stats));
    await pMap(touched, take, { concurrency: PARALLEL_FILES });
    return {
      changes,
      notes: [...unsaved].map(([why, paths]) => `Not saved: ${listOf(paths, MAX_NAMED_PATHS)} (${why}).`),
    };
  }

  private async place(files: Files, path: string, entry: FileEntry): Promise<void> {
    const real = join(this.path, path);
    await rm(real, { force: true, recursive: true });
    if (entry.type === 'link') await symlink(entry.target, real);
    else {
      await writeFile(real, entry.type === 'text' ? entry.text : await files.store.stream(entry.blob), {
        flag: 'wx',
        mode: isExecutable(entry) ? 0o755 : 0o644,
      });
      const earlier = new Date(Date.now() - BACKDATE_MS);
      await utimes(real, earlier, earlier);
    }
    this.known.set(path, { entry, mark: markOf(await lstat(real, { bigint: true })) });
  }

  private async store(files: Files, path: string, stats: BigIntStats): Promise<FileEntry> {
    const real = join(this.path, path);
    if (stats.isSymbolicLink()) return { type: 'link', target: await readlink(real) };
    if (!(stats.mode & 0o400n)) await chmod(real, Number(stats.mode) | 0o400);
    return files.write(await readFile(real), Boolean(stats.mode & 0o100n));
  }

  /** Every file and link, never through a link. What is ignored is passed over, unless the workspace already has it. */
  private async walk(
    files: Files,
    note: (why: string, path: string) => unknown,
  ): Promise<Map<string, BigIntStats>> {
    const found = new Map<string, BigIntStats>();
    const visit = async (folder: string, inherited: IgnoreRules): Promise<void> => {
      const gitignore = files.tree.get(posix.join(folder, '.gitignore'));
      const rules = gitignore ? [...inherited, ignoreRules(folder, await files.read(gitignore))] : inherited;
      await chmod(join(this.path, folder), 0o700);
      for (const child of await readdir(join(this.path, folder), { withFileTypes: true })) {
        const path = folder ? `${folder}/${child.name}` : child.name;
        const isFolder = child.isDirectory();
        if (this.setup.paths.includes(path) && !this.known.has(path) && !files.tree.isFolder(path)) continue;
        if (
          !(isFolder ? files.tree.isFolder(path) : this.known.has(path)) &&
          (ALWAYS_IGNORED.includes(child.name) || isIgnored(rules, path, isFolder))
        ) {
          if (!this.reportedAsIgnored.has(child.name))
            note('ignored by .gitignore; only your own commands see it', path);
          this.reportedAsIgnored.add(child.name);
          continue;
        }
        try {
          normalizePath(path);
          if (isFolder) await visit(path, rules);
          else if (child.isFile() || child.isSymbolicLink())
            found.set(path, lstatSync(join(this.path, path), { bigint: true }));
        } catch (error) {
          if (this.known.has(path) || files.tree.isFolder(path)) throw error;
          note(messageOf(error).replaceAll(`${this.path}/`, ''), JSON.stringify(path));
        }
      }
    };
    await visit('', []);
    return found;
  }
}
