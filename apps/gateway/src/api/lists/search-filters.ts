import { setTimeout as sleep } from 'node:timers/promises';
import { Bus, isOutage } from '@convoke/bus';
import { messageOf } from '@convoke/contracts';
import { filterNextBlock } from '@convoke/domain/lists';
import { Log } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';

const EVERY_MS = 5000;

/** Keeps the filters by which a search skips runs up to date. One that is behind makes a search slower, never wrong. */
@Injectable()
export class SearchFilters implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly stopping = new AbortController();

  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
  ) {}

  onApplicationBootstrap(): void {
    void this.keepUp();
  }

  beforeApplicationShutdown(): void {
    this.stopping.abort();
  }

  private async keepUp(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        await sleep(EVERY_MS, undefined, { signal, ref: false });
        for (const partition of this.bus.keys.allPartitions)
          while (!signal.aborted && (await filterNextBlock(this.bus, partition)));
      } catch (error) {
        if (!signal.aborted && !isOutage(error))
          this.log.warn({ cause: messageOf(error) }, "Could not update the search's filters");
      }
    }
  }
}
