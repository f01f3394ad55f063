import { setTimeout as sleep } from 'node:timers/promises';
import { Bus } from '@convoke/bus';
import { durationMs, messageOf } from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import { Log, Settings } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { archiveRetired } from './archiving';
import { collectBlobsIfDue } from './collection';
import { expireRuns } from './retention';

const LOOK_EVERY_MS = 1000;
const MAX_ARCHIVE_LOOK_MS = 5000;
const COLLECTION_LOOK_EVERY_MS = 600_000;

/** A look reads every old run that still waits, so it is made no oftener than the retention calls for. */
const lookEveryMs = (retentionMs: number) =>
  Math.min(Math.max(retentionMs / 100, LOOK_EVERY_MS), COLLECTION_LOOK_EVERY_MS);

/** Keeps the stores from growing with use. These are loops, as BullMQ hands out no job while Redis is full. */
@Injectable()
export class Housekeeper implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();
  private readonly chores: Promise<void>[] = [];

  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    const { bus } = this;
    const { blobs } = this.workspaces;
    const { CONVOKE_ARCHIVE_AFTER: archiveAfter, CONVOKE_RETENTION: retention } = this.settings.values;
    const { signal } = this.stopping;
    const idleMs = durationMs(archiveAfter);
    const archiveEveryMs = Math.min(Math.max(idleMs / 10, LOOK_EVERY_MS), MAX_ARCHIVE_LOOK_MS);
    this.repeat('archive', archiveEveryMs, () => archiveRetired(bus, idleMs, signal));
    this.repeat('collect unused blobs', COLLECTION_LOOK_EVERY_MS, () =>
      collectBlobsIfDue(bus, blobs, signal),
    );
    if (retention)
      this.repeat('delete old runs', lookEveryMs(durationMs(retention)), () =>
        expireRuns(bus, blobs, durationMs(retention), signal),
      );
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping.abort();
    // Every chore can be cut off at any point, so none is waited for while a store is away.
    await Promise.race([Promise.all(this.chores), sleep(LOOK_EVERY_MS, undefined, { ref: false })]);
  }

  private repeat(what: string, everyMs: number, chore: () => Promise<unknown>): void {
    const { signal } = this.stopping;
    const loop = async () => {
      do
        await chore().catch(
          (error: unknown) =>
            signal.aborted || this.log.warn({ cause: messageOf(error) }, `Could not ${what}`),
        );
      while (await sleep(everyMs, true, { signal }).catch(() => false));
    };
    this.chores.push(loop());
  }
}
