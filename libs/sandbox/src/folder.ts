import { Problem, type FileChange, type FileEntry } from '@convoke/contracts';
import type { Refusals } from '@convoke/domain/workspaces';
import {
  entrySha256,
  entrySize,
  megabytes,
  permissionsOf,
  sameEntry,
  storeStream,
  streamEntry,
  withPermissions,
  type Files,
} from '@convoke/workspace';
import pMap from 'p-map';
import type { Connection } from './connection';
import { faultIn, refusalOf, type StepLimits } from './step-limits';
import { PART_BYTES, type Scan } from './supervisor/protocol';

const PARALLEL_FILES = 16;
/** The supervisor hashes one file at a time, and a request that waits behind many large ones would time out. */
const PARALLEL_COMPARISONS = 2;

type Touched = Scan['touched'][number];

export interface Collected {
  changes: FileChange[];
  /** Set if none of the changes can be kept. The next `show` undoes them. */
  refusal?: Refusals;
  folders: Scan['folders'];
  ignored: string[];
  /** It differs whenever a commit, a branch or a stash in the folder's .git does. */
  refs: string;
}

interface FolderOptions {
  isHidden: (path: string) => boolean;
  /** Of a file's mode, git keeps only whether it is executable. */
  isCheckout: boolean;
}

/** A workspace as a sandbox's real files. It is only a cache: what counts is what `collect` finds. */
export class Folder {
  /** What is on disk. Null stands for a file that was not saved. */
  private known = new Map<string, FileEntry | null>();
  /** What may differ from the workspace though nobody has written it there, as after a step that was refused. */
  private readonly unsettled = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly options: FolderOptions,
  ) {}

  /** Takes note of the files that are there already. What is in a folder of `untracked` is ignored. */
  async track(present: Map<string, FileEntry>, untracked: string[]): Promise<void> {
    this.known = present;
    for (const path of await this.connection.ask('track', { paths: [...present.keys()], untracked }))
      this.known.delete(path);
  }

  /**
   * Makes the folder hold this version. With `written`, no other path has been written since it last held one.
   * With `isInUse`, a file that a background command has changed is left for `collect`, so that both changes merge.
   */
  async show(
    files: Files,
    { written, isInUse = false }: { written?: Iterable<string>; isInUse?: boolean } = {},
  ): Promise<void> {
    const { known, connection, unsettled } = this;
    const suspects = new Set(written ? [...written, ...unsettled] : known.keys());
    if (!written) for (const [path] of files.tree.entries()) suspects.add(path);
    unsettled.clear();
    const gone: string[] = [];
    const fresh: [string, FileEntry][] = [];
    for (const path of suspects) {
      const entry =
        files.tree.isFolder(path) || this.options.isHidden(path) ? undefined : files.tree.get(path);
      if (entry ? sameEntry(known.get(path), entry) : !known.has(path)) continue;
      if (isInUse && (await this.hasChanged(path))) unsettled.add(path);
      else if (entry) fresh.push([path, entry]);
      else if (known.delete(path)) gone.push(path);
    }
    if (gone.length > 0) await connection.ask('remove', { paths: gone });
    await pMap(fresh, ([path, entry]) => this.place(files, path, entry), { concurrency: PARALLEL_FILES });
  }

  /** What commands have changed since the last look, with the new content stored: all of it, or none. */
  async collect(
    files: Files,
    { limits, deliverables }: { limits: StepLimits; deliverables: string[] },
  ): Promise<Collected> {
    const { known, unsettled } = this;
    const scan = await this.connection.ask('scan', { deliverables });
    const { touched, deleted, ignored, refs } = scan;
    const stored = await this.storedAlready(scan);
    const refusal = refusalOf(
      { ...scan, written: touched.filter(({ path }) => !stored.has(path)) },
      limits,
      files,
    );
    const changes: FileChange[] = [];
    const record = (path: string, after: FileEntry | null) => {
      const before = known.get(path) ?? null;
      if (!refusal && !sameEntry(before, after)) changes.push({ path, before, after });
      unsettled.add(path);
    };
    for (const path of deleted) {
      record(path, null);
      known.delete(path);
    }
    const take = async (file: Touched) => {
      const entry = refusal ? null : await this.entryOf(files, file, stored.get(file.path));
      // A background command has removed it since the scan, and the next one will say so.
      if (entry === undefined) return;
      record(file.path, entry);
      known.set(file.path, entry);
    };
    await pMap(touched, take, { concurrency: PARALLEL_FILES });
    const folders = scan.folders.filter(([path]) => !faultIn(path));
    for (const [path, mode] of scan.folders)
      if (mode !== null && faultIn(path)) ignored.push(JSON.stringify(`${path}/`));
    return { changes, refusal, folders, ignored, refs };
  }

  /** Any file that commands can read. Undefined if there is none. */
  async read(path: string, maxBytes: number): Promise<Buffer | undefined> {
    const opened = await this.open(path);
    if (!opened) return undefined;
    if (opened.size > maxBytes)
      throw new Problem(
        'too_large',
        `${path} has ${megabytes(opened.size)}, and the limit is ${megabytes(maxBytes)}. Use a command on it.`,
      );
    const parts: Buffer[] = [];
    for await (const part of opened.parts) parts.push(part);
    return Buffer.concat(parts);
  }

  /** As `read`, for a file of any size. One that is not there is empty. */
  async *stream(path: string): AsyncGenerator<Buffer> {
    yield* (await this.open(path))?.parts ?? [];
  }

  async list(path: string, max: number): Promise<{ path: string; size: number }[] | undefined> {
    return (await this.connection.ask('list', { path, max })) ?? undefined;
  }

  /** What is appended to the file after this call is left out, so that the parts end. */
  private async open(path: string): Promise<{ size: number; parts: AsyncIterable<Buffer> } | undefined> {
    const { connection } = this;
    const first = await connection.ask('read', { path, offset: 0 });
    if (!first) return undefined;
    const { size } = first;
    async function* parts(part: typeof first) {
      for (
        let offset = 0;
        part?.bytes;
        part = offset < size ? await connection.ask('read', { path, offset }) : null
      ) {
        const bytes = Buffer.from(part.bytes, 'base64').subarray(0, size - offset);
        if (bytes.length === 0) return;
        offset += bytes.length;
        yield bytes;
      }
    }
    return { size, parts: parts(first) };
  }

  private async place(files: Files, path: string, entry: FileEntry): Promise<void> {
    const { connection } = this;
    let append = false;
    const write = async (bytes: Buffer, mode?: number) => {
      await connection.ask('write', { path, bytes: bytes.toString('base64'), mode, append });
      append = true;
    };
    if (entry.type === 'link') await connection.ask('link', { path, target: entry.target });
    else if (entry.type === 'text' || entry.size <= PART_BYTES)
      await write(await files.read(entry), permissionsOf(entry));
    else {
      for await (const chunk of await streamEntry(files.store, entry)) await write(chunk as Buffer);
      await write(Buffer.of(), permissionsOf(entry));
    }
    this.known.set(path, entry);
  }

  /** Whether a path holds something that has not been collected. Where it holds nothing, a write loses nothing. */
  private async hasChanged(path: string): Promise<boolean> {
    const known = this.known.get(path);
    if (known === null) return false;
    const now = await this.connection.ask('describe', { path });
    if (!now || !known) return now !== null;
    if ('link' in now) return !sameEntry(known, { type: 'link', target: now.link });
    return now.sha256 !== entrySha256(known) || !sameEntry(known, this.withMode(known, now.mode));
  }

  /** The files that were only moved, touched or given another mode. They cost no copy, and count toward no limit. */
  private async storedAlready({ touched, deleted }: Scan): Promise<Map<string, FileEntry>> {
    const earlier = [...deleted, ...touched.map(({ path }) => path)].flatMap((path) => {
      const entry = this.known.get(path);
      return entry && entry.type !== 'link' ? [entry] : [];
    });
    const sizes = new Set(earlier.map(entrySize));
    const byContent = new Map(earlier.map((entry) => [entrySha256(entry), entry]));
    const stored = new Map<string, FileEntry>();
    const compare = async ({ path, size }: Touched) => {
      const now = sizes.has(size) && (await this.connection.ask('describe', { path }));
      const entry = now && 'sha256' in now && byContent.get(now.sha256);
      if (entry && entry.type === 'blob')
        stored.set(path, { type: 'blob', blob: entry.blob, size: entry.size });
      else if (entry && entry === this.known.get(path)) stored.set(path, entry);
    };
    await pMap(touched, compare, { concurrency: PARALLEL_COMPARISONS });
    return stored;
  }

  /** Undefined if the file is gone. */
  private async entryOf(files: Files, { path, mode, link }: Touched, stored?: FileEntry) {
    if (link !== undefined) return { type: 'link', target: link } satisfies FileEntry;
    const before = this.known.get(path);
    const store = async () => {
      const opened = await this.open(path);
      return opened && storeStream(files.store, files.prefix, opened.parts);
    };
    const content = stored ?? (await files.outlast(store));
    if (!content) return undefined;
    const after = this.withMode(content, mode);
    return before && sameEntry(before, after) ? before : after;
  }

  private withMode(entry: FileEntry, mode: number): FileEntry {
    return withPermissions(entry, this.options.isCheckout ? (mode & 0o100 ? 0o755 : 0o644) : mode);
  }
}
