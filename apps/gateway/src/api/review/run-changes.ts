import { Bus } from '@convoke/bus';
import type { ChangeView, DiffHunk, FileEntry, LineCounts } from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import {
  comparableText,
  contentKey,
  entrySha256,
  entrySize,
  isExecutable,
  patchBetween,
} from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { changesOfRun } from '../runs/run-files';
import { withRenames, type PairedChange } from './renames';

const MAX_CACHED_CHANGES = 50_000;

const sideOf = (path: string, entry: FileEntry | null): ChangeView['before'] =>
  entry && {
    path,
    size: entrySize(entry),
    sha256: entrySha256(entry),
    executable: isExecutable(entry),
    link: entry.type === 'link' ? entry.target : null,
  };

export const viewOfChange = ({ path, from, before, after }: PairedChange): ChangeView => ({
  path,
  status: !before ? 'added' : !after ? 'deleted' : from === path ? 'changed' : 'renamed',
  before: sideOf(from, before),
  after: sideOf(path, after),
});

export function countLines(hunks: DiffHunk[]): LineCounts {
  const counts = { added: 0, deleted: 0 };
  for (const { lines } of hunks)
    for (const line of lines) {
      if (line.startsWith('+')) counts.added++;
      if (line.startsWith('-')) counts.deleted++;
    }
  return counts;
}

/** What a run has changed. The list comes from its manifests, and a file is read only when it is asked for. */
@Injectable()
export class RunChanges {
  private readonly lists = new LRUCache<string, PairedChange[]>({
    maxSize: MAX_CACHED_CHANGES,
    sizeCalculation: ({ length }) => length + 1,
  });
  /** By content, so that a live run's next step has only its own files counted. */
  private readonly counts = new LRUCache<string, { lines: LineCounts | null }>({
    maxSize: MAX_CACHED_CHANGES,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
  ) {}

  async of(run: string): Promise<PairedChange[]> {
    const { bus, workspaces, lists } = this;
    const { version } = await workspaces.open(run);
    const key = `${run} ${version}`;
    const changes =
      lists.get(key) ??
      (await withRenames(workspaces.blobs, await changesOfRun(bus, workspaces, run, version)));
    lists.set(key, changes);
    return changes;
  }

  /** Null for a file that is binary, or too large to compare by line. */
  async hunksOf({ before, after }: PairedChange, context: number): Promise<DiffHunk[] | null> {
    const { blobs } = this.workspaces;
    const [old, fresh] = await Promise.all([comparableText(blobs, before), comparableText(blobs, after)]);
    if (old === undefined || fresh === undefined) return null;
    return patchBetween(old, fresh, context).hunks.map(({ oldStart, newStart, lines }) => ({
      old_start: oldStart,
      new_start: newStart,
      lines,
    }));
  }

  async linesOf(change: PairedChange): Promise<LineCounts | null> {
    const key = JSON.stringify([change.before, change.after].map((entry) => entry && contentKey(entry)));
    const known = this.counts.get(key);
    if (known) return known.lines;
    const hunks = await this.hunksOf(change, 0);
    const lines = hunks && countLines(hunks);
    this.counts.set(key, { lines });
    return lines;
  }
}
