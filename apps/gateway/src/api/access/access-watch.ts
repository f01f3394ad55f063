import { isDeepStrictEqual } from 'node:util';
import { Bus } from '@convoke/bus';
import { Problem, SYSTEM, type Principal } from '@convoke/contracts';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';

/** A change is signalled to every gateway. This is for a signal that is lost. */
const CHECK_EVERY_MS = 5000;

export interface OpenAccess {
  /** As they were when they were let in. */
  human: Principal;
  /** Lets them in again, or rejects. */
  admit(): Promise<Principal>;
  end(reason: Problem): void;
}

const rightsOf = ({ id, role, reach }: Principal) => ({ id, role, reach });

/** A stream, a socket or a long wait outlives the check that opened it. This ends each one whose check no longer holds. */
@Injectable()
export class AccessWatch implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly open = new Set<OpenAccess>();
  private latest = Promise.resolve(0);
  private queued = false;
  private timer?: NodeJS.Timeout;

  constructor(private readonly bus: Bus) {}

  async onApplicationBootstrap(): Promise<void> {
    this.timer = setInterval(() => this.checkAll(), CHECK_EVERY_MS).unref();
    await this.bus.signals.listen(this.bus.keys.changedChannel(SYSTEM), () => this.checkAll());
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }

  /** Returns what ends the watch. */
  watch(access: OpenAccess): () => void {
    this.open.add(access);
    return () => void this.open.delete(access);
  }

  /** Resolves once every change that is known of has taken effect, to a number that grows with each check. */
  checked(): Promise<number> {
    return this.latest;
  }

  private checkAll(): void {
    if (this.queued) return;
    this.queued = true;
    this.latest = this.latest.then(async (round) => {
      this.queued = false;
      await Promise.all([...this.open].map((access) => this.check(access)));
      return round + 1;
    });
  }

  private async check(access: OpenAccess): Promise<void> {
    try {
      if (!isDeepStrictEqual(rightsOf(await access.admit()), rightsOf(access.human)))
        throw new Problem('forbidden', `The role or reach of ${access.human.name} has changed. Ask again.`);
    } catch (error) {
      // While Redis is away nothing can be read, by them or by this check, and the next check decides.
      const refused = error instanceof Problem && error.kind !== 'unavailable';
      if (refused && this.open.delete(access)) access.end(error);
    }
  }
}
