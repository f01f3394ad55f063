import { appends, changesOnly, listKind, recordKind, type Bus, type Change, type Stored } from '@convoke/bus';
import type { FileEntry, FileWrite } from '@convoke/contracts';
import { loadManifest, type BlobStore } from '@convoke/workspace';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { FileHistory, journalEntrySchema } from './file-history';
import { isInTaskFolder } from './scope';

/** A run's workspace is the manifest that it started from and a journal of writes. */
const runWorkspaceSchema = () =>
  z.object({
    /** The key of the manifest of version 0; null if that is empty. */
    base: z.string().nullable(),
    /** Where new blobs go. */
    prefix: z.string(),
    /** How many of its files agents made, outside their tasks' folders. */
    authored: z.number(),
    /** Where the losing versions of unresolved conflicts are kept. */
    conflicts: z.array(z.string()).optional(),
    /** The first of the ignored files that commands made. */
    ignored: z.array(z.string()).optional(),
    /** The first of the files that were past a limit or badly named, and that no later step has written. */
    refused: refusalsSchema().optional(),
    /** What its files do not tell: the folders that commands left empty or gave a mode. */
    folders: z.array(/* path, mode */ z.tuple([z.string(), z.number()])).optional(),
  });
export type RunWorkspace = Stored<typeof runWorkspaceSchema>;

const refusalsSchema = () => z.array(/* path, why */ z.tuple([z.string(), z.string()]));
export type Refusals = Stored<typeof refusalsSchema>;

/** Whether a file counts toward `workspace.max_files`. */
export const isAuthored = (path: string, entry: FileEntry | null | undefined): boolean =>
  entry != null && entry.type !== 'text' && entry.authored === true && !isInTaskFolder(path);

/** Made by the manager when it admits the run. */
export const runWorkspaces = recordKind('workspace', {
  owner: 'manager',
  schema: runWorkspaceSchema,
  exceptions: [
    {
      by: ['team-leader', 'worker-runner'],
      may: "record what an actor's step did to the files",
      when: changesOnly('authored', 'conflicts', 'ignored', 'refused', 'folders'),
    },
  ],
});
export const journals = listKind('journal', {
  owner: 'worker-runner',
  schema: journalEntrySchema,
  exceptions: [
    { by: ['manager', 'team-leader'], may: "add what its actors write, and tasks' own files", when: appends },
    { by: 'gateway', may: 'add the files that come with a message', when: appends },
  ],
});
/** Which task's agent wrote which version. */
export const taskWrites = listKind('task-writes', {
  owner: 'worker-runner',
  schema: () => z.object({ version: z.number(), task: z.string() }),
  exceptions: [{ by: 'team-leader', may: 'note the writes of a lead that has a task', when: appends }],
});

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
    const { read } = this.bus;
    let history = this.cache.get(run);
    const from = history?.version ?? 0;
    const [workspace, news] = await Promise.all([
      history ? undefined : read.get(runWorkspaces(run)),
      read.items(journals(run), from),
    ]);
    if (!history) {
      history = new FileHistory(
        workspace?.base ? await loadManifest(this.blobs, workspace.base) : new Map<string, FileEntry>(),
      );
      if (!workspace) return history;
    }
    // Another reader may have caught up meanwhile.
    for (const writes of news.slice(history.version - from)) history.advance(writes);
    this.cache.set(run, history, { size: Math.min(history.size, CACHE_SIZE) });
    return history;
  }
}
