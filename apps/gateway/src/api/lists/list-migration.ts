import { Bus, isOutage, recordKind } from '@convoke/bus';
import { messageOf, SYSTEM } from '@convoke/contracts';
import { listStoredRun } from '@convoke/domain/lists';
import { idInMember, RUN_INDEX } from '@convoke/domain/runs';
import { Log } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import pMap from 'p-map';
import pRetry from 'p-retry';
import { z } from 'zod';

const BATCH = 200;
const CONCURRENCY = 16;
const TRY_AGAIN_MS = 5000;

/** The runs from this member of `RUN_INDEX` up have their entries in the lists. It is empty once all have. */
export const listedFrom = recordKind('listed-from', { owner: 'gateway', schema: () => z.string() })(SYSTEM);

/** Gives the runs that were stored before the lists had indexes their entries, the latest first, in the background. */
@Injectable()
export class ListMigration implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();

  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    void this.migrate();
  }

  beforeApplicationShutdown(): void {
    this.stopping.abort();
  }

  private async migrate(): Promise<void> {
    const { signal } = this.stopping;
    const warn = ({ error }: { error: unknown }) => {
      if (!signal.aborted) this.log.warn({ cause: messageOf(error) }, 'Could not index the stored runs yet');
    };
    const indexAll = async () => {
      while (!signal.aborted && !(await this.nextBatch()));
    };
    await pRetry(indexAll, {
      signal,
      retries: Infinity,
      factor: 1,
      minTimeout: TRY_AGAIN_MS,
      onFailedAttempt: warn,
    }).catch((error: unknown) => warn({ error }));
  }

  /** Says whether all is done. Doing a batch twice, after a crash or on two replicas, changes nothing. */
  private async nextBatch(): Promise<boolean> {
    const { bus } = this;
    const from = await bus.read.get(listedFrom);
    if (from === '') return true;
    const members = await bus.read.index(RUN_INDEX, BATCH, from);
    await pMap(members, (member) => this.list(idInMember(member)), {
      concurrency: CONCURRENCY,
      signal: this.stopping.signal,
    });
    await bus.transact(SYSTEM, async (change) => {
      if ((await change.get(listedFrom)) === from) change.put(listedFrom, members[BATCH - 1] ?? '');
    });
    return false;
  }

  /** One lost or damaged archive must not keep every older run off the lists. */
  private async list(run: string): Promise<void> {
    await listStoredRun(this.bus, run).catch((error: unknown) => {
      if (isOutage(error) || this.stopping.signal.aborted) throw error;
      this.log.warn(
        { run, cause: messageOf(error) },
        'This run cannot be read, and is left out of the lists',
      );
    });
  }
}
