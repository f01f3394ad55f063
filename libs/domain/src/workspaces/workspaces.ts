import { listKind, recordKind, type Bus, type Change } from '@convoke/bus';
import type { FileEntry, FileWrite } from '@convoke/contracts';
import { loadManifest, type BlobStore } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { FileHistory, type JournalEntry } from './file-history';
import { isInTaskFolder } from './scope';

export type { FileHistory };

/** A run's workspace is the manifest that it started from and a journal of writes. */
export interface RunWorkspace {
  /** The key of the manifest of version 0; null if that is empty. */
  base: string | null;
  /** Where new blobs go. */
  prefix: string;
  /** How many of its files agents made, outside their tasks' folders. */
  authored: number;
  /** Where the losing versions of unresolved conflicts are kept. */
  conflicts?: string[];
  /** The first of the ignored files that commands made. */
  ignored?: string[];
  /** The first of the files that were past a limit or badly named, and that no later step has written. */
  refused?: Refusals;
  /** What its files do not tell: the folders that commands left empty or gave a mode. */
  folders?: [path: string, mode: number][];
}

export type Refusals = [path: string, why: string][];

/** Whether a file counts toward `workspace.max_files`. */
export const isAuthored = (path: string, entry: FileEntry | null | undefined): boolean =>
  entry != null && entry.type !== 'text' && entry.authored === true && !isInTaskFolder(path);

/** Made by the manager when it admits the run. */
export const runWorkspaces = recordKind<RunWorkspace>('workspace');
export const journals = listKind<JournalEntry>('journal');
/** Which task's agent wrote which version. */
export const taskWrites = listKind<{ version: number; task: string }>('task-writes');

/** Writes one of a task's own files. No agent can write those, so there is nothing to merge. */
export function writeTaskFiles(change: Change, files: Record<string, string>): void {
  change.append(
    journals(change.space),
    Object.entries(files).map(([path, text]): FileWrite => [path, { type: 'text', text }]),
  );
}

/** Counted in paths and versions, about 100 MB. */
const CACHE_SIZE = 300_000;

/** Reads runs' workspaces. A journal only grows, so catching up costs only what is new. */
export class Workspaces {
  private readonly cache = new LRUCache<string, FileHistory>({ maxSize: CACHE_SIZE, max: 2000 });

  constructor(
    private readonly bus: Bus,
    readonly blobs: BlobStore,
  ) {}

  /** A run that is not yet admitted has no files. */
  async open(run: string): Promise<FileHistory> {
    let history = this.cache.get(run);
    if (!history) {
      const workspace = await this.bus.read.get(runWorkspaces(run));
      history = new FileHistory(
        workspace?.base ? await loadManifest(this.blobs, workspace.base) : new Map<string, FileEntry>(),
      );
      if (!workspace) return history;
    }
    const from = history.version;
    const news = await this.bus.read.items(journals(run), from);
    // Another reader may have caught up meanwhile.
    for (const writes of news.slice(history.version - from)) history.advance(writes);
    this.cache.set(run, history, { size: Math.min(history.size, CACHE_SIZE) });
    return history;
  }
}
