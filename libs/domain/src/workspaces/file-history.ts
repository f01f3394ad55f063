import type { Stored } from '@convoke/bus';
import { fileWriteSchema, type FileEntry, type FileWrite } from '@convoke/contracts';
import type { FileTree } from '@convoke/workspace';
import { z } from 'zod';
import { MAIN } from './git';
import { isInTaskFolder, Scope } from './scope';

type Timeline<T> = { version: number; value: T }[];

const valueAt = <T>(timeline: Timeline<T> | undefined, version: number): T | undefined =>
  timeline?.findLast((point) => point.version <= version)?.value;

/** Writes, or one small instruction that stands for thousands: to make a worktree from the run's files, or to remove one. */
export const journalEntrySchema = () =>
  z.union([z.array(fileWriteSchema), z.object({ fork: z.string() }), z.object({ remove: z.string() })]);
export type JournalEntry = Stored<typeof journalEntrySchema>;

/** Every version of one workspace. Version 0 is the base, and each set of writes makes the next. */
export class FileHistory {
  version = 0;
  private readonly files = new Map<string, Timeline<FileEntry | null>>();
  /** How many files lie under each folder. */
  private readonly folders = new Map<string, Timeline<number>>();
  private readonly written: string[][] = [[]];

  constructor(base: ReadonlyMap<string, FileEntry>) {
    for (const [path, entry] of base) this.set(path, entry);
  }

  get size(): number {
    return this.files.size + this.version + 1;
  }

  advance(step: JournalEntry): void {
    const writes = Array.isArray(step) ? step : this.writesFor(step);
    this.version++;
    this.written.push(writes.map(([path]) => path));
    for (const [path, entry] of writes) this.set(path, entry);
  }

  pathsWrittenIn(version: number): readonly string[] {
    return this.written[version] ?? [];
  }

  /** All that a path has held, the oldest first. */
  timelineOf(path: string): Readonly<Timeline<FileEntry | null>> {
    return this.files.get(path) ?? [];
  }

  at(version: number): FileTree {
    const { files, folders } = this;
    return {
      get: (path) => valueAt(files.get(path), version) ?? undefined,
      isFolder: (path) => path === '' || (valueAt(folders.get(path), version) ?? 0) > 0,
      *entries() {
        for (const [path, timeline] of files) {
          const entry = valueAt(timeline, version);
          if (entry) yield [path, entry];
        }
      },
    };
  }

  private writesFor(step: Exclude<JournalEntry, FileWrite[]>): FileWrite[] {
    const [from, to] = 'fork' in step ? [MAIN, step.fork] : [step.remove, step.remove];
    const target = Scope.ofWorktree(to);
    return [...Scope.ofWorktree(from).view(this.at(this.version)).entries()]
      .filter(([path]) => !isInTaskFolder(path))
      .map(([path, entry]) => [target.toRoot(path) as string, 'fork' in step ? entry : null]);
  }

  private set(path: string, entry: FileEntry | null): void {
    const growth = Number(entry !== null) - Number(Boolean(this.files.get(path)?.at(-1)?.value));
    this.mark(this.files, path, entry);
    if (growth === 0) return;
    for (let slash = path.indexOf('/'); slash !== -1; slash = path.indexOf('/', slash + 1)) {
      const folder = path.slice(0, slash);
      this.mark(this.folders, folder, (this.folders.get(folder)?.at(-1)?.value ?? 0) + growth);
    }
  }

  private mark<T>(timelines: Map<string, Timeline<T>>, path: string, value: T): void {
    const timeline = timelines.get(path) ?? [];
    if (timeline.at(-1)?.version === this.version) timeline.pop();
    timeline.push({ version: this.version, value });
    timelines.set(path, timeline);
  }
}
