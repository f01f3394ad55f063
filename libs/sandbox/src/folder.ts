import { messageOf, Problem, type FileChange, type FileEntry } from '@convoke/contracts';
import { listOf } from '@convoke/state';
import {
  entrySha256,
  isExecutable,
  megabytes,
  normalizePath,
  sameEntry,
  sha256,
  type Files,
} from '@convoke/workspace';
import pMap from 'p-map';
import type { Connection } from './connection';
import { PART_BYTES, type Scan } from './supervisor/protocol';

const PARALLEL_FILES = 16;
const MAX_NAMED_PATHS = 5;

export interface Collected {
  changes: FileChange[];
  notes: string[];
  /** It differs whenever a commit, a branch or a stash in the folder's .git does. */
  refs: string;
}

/** A workspace as a sandbox's real files. It is only a cache: what counts is what `collect` finds. */
export class Folder {
  /** What is on disk. Null stands for a file that could not be saved. */
  private known = new Map<string, FileEntry | null>();
  /** What commands have changed since `show`. The workspace may have refused it. */
  private readonly collected = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly isHidden: (path: string) => boolean,
  ) {}

  /** Takes note of the files that are there already. Nothing in a folder of `untracked` ever joins the workspace. */
  async track(present: Map<string, FileEntry>, untracked: string[]): Promise<void> {
    this.known = present;
    for (const path of await this.connection.ask('track', { paths: [...present.keys()], untracked }))
      this.known.delete(path);
  }

  /** Makes the folder hold this version. With `written`, no other path has been written since it last held one. */
  async show(files: Files, written?: Iterable<string>): Promise<void> {
    const { known, connection } = this;
    const suspects = new Set(written ? [...written, ...this.collected] : known.keys());
    if (!written) for (const [path] of files.tree.entries()) suspects.add(path);
    this.collected.clear();
    const gone: string[] = [];
    const fresh: [string, FileEntry][] = [];
    for (const path of suspects) {
      const entry = files.tree.isFolder(path) || this.isHidden(path) ? undefined : files.tree.get(path);
      if (entry && !sameEntry(known.get(path), entry)) fresh.push([path, entry]);
      if (!entry && known.delete(path)) gone.push(path);
    }
    if (gone.length > 0) await connection.ask('remove', { paths: gone });
    await pMap(fresh, ([path, entry]) => this.place(files, path, entry), { concurrency: PARALLEL_FILES });
  }

  /** What commands have changed since the last look, with the new content stored. */
  async collect(files: Files, maxNewFiles: number): Promise<Collected> {
    const { touched, deleted, ignored, unreadable, refs } = await this.connection.ask('scan', null);
    const unsaved = new Map([
      ['ignored, so only you see it', ignored],
      ['its name is not UTF-8', unreadable],
    ]);
    const note = (why: string, path: string) => {
      if (!unsaved.has(why)) unsaved.set(why, []);
      unsaved.get(why)?.push(path);
    };
    const changes: FileChange[] = [];
    for (const path of deleted) {
      const before = this.known.get(path);
      if (before) changes.push({ path, before, after: null });
      this.known.delete(path);
      this.collected.add(path);
    }
    let room = maxNewFiles + changes.length;
    const take = async (file: Scan['touched'][number]) => {
      const { path } = file;
      const fault = faultIn(path);
      if (fault) return note(fault, JSON.stringify(path));
      const before = this.known.get(path) ?? null;
      const refusal =
        !before && room-- <= 0
          ? `agents may make ${maxNewFiles} files (workspace.max_files)`
          : files.tooLarge(file.size);
      // A file above the limit can have come with the run, and be touched without being changed.
      const isComparable = before?.type === 'blob' && before.size === file.size;
      const after = refusal && !isComparable ? null : await this.entryOf(files, file, before);
      this.known.set(path, after);
      this.collected.add(path);
      if (!after) note(refusal ?? 'it changed while it was read', path);
      else if (!sameEntry(before, after)) changes.push({ path, before, after });
    };
    await pMap(touched, take, { concurrency: PARALLEL_FILES });
    const notes = [...unsaved].flatMap(([why, paths]) =>
      paths.length > 0 ? [`Not saved: ${listOf(paths, MAX_NAMED_PATHS)} (${why}).`] : [],
    );
    return { changes, notes, refs };
  }

  /** Any file that commands can read. Undefined if there is none. */
  async read(path: string, maxBytes: number): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    for (let offset = 0; ;) {
      const part = await this.connection.ask('read', { path, offset });
      if (!part) return undefined;
      const bytes = Buffer.from(part.bytes, 'base64');
      parts.push(bytes);
      offset += bytes.length;
      if (Math.max(offset, part.size) > maxBytes)
        throw new Problem(
          'too_large',
          `${path} has ${megabytes(part.size)}, and the limit is ${megabytes(maxBytes)}. Use a command on it.`,
        );
      if (offset >= part.size || bytes.length === 0) return Buffer.concat(parts);
    }
  }

  async list(path: string, max: number): Promise<{ path: string; size: number }[] | undefined> {
    return (await this.connection.ask('list', { path, max })) ?? undefined;
  }

  private async place(files: Files, path: string, entry: FileEntry): Promise<void> {
    if (entry.type === 'link') await this.connection.ask('link', { path, target: entry.target });
    else {
      const content = await files.read(entry);
      const executable = isExecutable(entry);
      for (let at = 0; at === 0 || at < content.length; at += PART_BYTES) {
        const bytes = content.toString('base64', at, at + PART_BYTES);
        await this.connection.ask('write', { path, bytes, executable, append: at > 0 });
      }
    }
    this.known.set(path, entry);
  }

  /** Null if it cannot be saved. A background process can remove a file, or make it grow, after the scan. */
  private async entryOf(
    files: Files,
    { path, size, executable, link }: Scan['touched'][number],
    before: FileEntry | null,
  ): Promise<FileEntry | null> {
    if (link !== undefined) return { type: 'link', target: link };
    const bytes = await this.read(path, Math.max(size, files.maxFileBytes)).catch((error: unknown) => {
      if (!(error instanceof Problem && error.kind === 'too_large')) throw error;
    });
    if (!bytes) return null;
    if (before && entrySha256(before) === sha256(bytes) && isExecutable(before) === executable) return before;
    return files.tooLarge(bytes.length) ? null : files.write(bytes, executable);
  }
}

/** Why no workspace can hold a file of this name. */
function faultIn(path: string): string | undefined {
  try {
    return path && normalizePath(path) === path ? undefined : 'that is no path in the workspace';
  } catch (error) {
    return messageOf(error);
  }
}
