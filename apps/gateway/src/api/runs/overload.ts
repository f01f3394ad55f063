import { Bus } from '@convoke/bus';
import { Problem, SERVICES } from '@convoke/contracts';
import { Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';

const LOOK_EVERY_MS = 250;

/** Refuses new runs while there is too much to do, so that those which were accepted can finish. */
@Injectable()
export class Overload {
  private last: { atMs: number; reason: Promise<string | undefined> } | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly settings: Settings,
  ) {}

  async refuseNewRun(): Promise<void> {
    const full = this.bus.outages.fullDisk();
    if (full) throw new Problem('overloaded', `No new run is taken for now. ${full} Then try again.`);
    if (!this.last || Date.now() - this.last.atMs >= LOOK_EVERY_MS)
      this.last = { atMs: Date.now(), reason: this.look() };
    const reason = await this.last.reason;
    if (reason)
      throw new Problem('overloaded', `No new run is taken for now: ${reason}. Try again in a few seconds.`);
  }

  private async look(): Promise<string | undefined> {
    const { read } = this.bus;
    const [full, backlogs] = await Promise.all([
      read.isNearlyFull(),
      Promise.all(SERVICES.map((name) => read.backlog(name))),
    ]);
    if (full) return 'Redis is near its maxmemory';
    const limit = this.settings.values.CONVOKE_MAX_BACKLOG;
    const behind = SERVICES[backlogs.findIndex(({ events, turns }) => events + turns >= limit)];
    return behind && `${limit} or more steps wait for the ${behind} service (CONVOKE_MAX_BACKLOG)`;
  }
}
