import { Bus } from '@convoke/bus';
import { runs, standingOf } from '@convoke/domain/runs';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Response } from 'express';
import { z } from 'zod';

const MAX_WAIT_SECONDS = 300;
/** An end is signalled. A pause, a question or a lost signal is found by looking. */
const LOOK_EVERY_MS = 1000;

export const waitSchema = z.object({ wait: z.coerce.number().min(0).max(MAX_WAIT_SECONDS).default(0) });

/** Holds a request until its run has ended or waits for a human, so that a client need not poll. */
@Injectable()
export class RunWaiter implements OnApplicationBootstrap {
  private readonly waiters = new Map<string, Set<() => void>>();

  constructor(private readonly bus: Bus) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.bus.signals.listen(this.bus.keys.endedChannel(), (run) => {
      for (const wake of this.waiters.get(run) ?? []) wake();
    });
  }

  /** Also returns when the time is up or the client has left. A run that is `fresh` cannot have settled yet. */
  async wait(id: string, seconds: number, response: Response, fresh = false): Promise<void> {
    const until = Date.now() + seconds * 1000;
    for (let look = !fresh; Date.now() < until && !response.closed; look = true) {
      // Listening comes before looking, so that no end falls between the two.
      const { ended, stop } = this.listen(id, Math.min(LOOK_EVERY_MS, until - Date.now()));
      try {
        if ((look && (await this.hasSettled(id))) || (await ended)) return;
      } finally {
        stop();
      }
    }
  }

  private listen(id: string, ms: number) {
    const waiters = this.waiters.get(id) ?? new Set();
    this.waiters.set(id, waiters);
    let stop = () => {};
    const ended = new Promise<boolean>((resolve) => {
      const wake = () => resolve(true);
      const timer = setTimeout(resolve, ms, false);
      waiters.add(wake);
      stop = () => {
        clearTimeout(timer);
        if (waiters.delete(wake) && waiters.size === 0) this.waiters.delete(id);
      };
    });
    return { ended, stop };
  }

  private async hasSettled(id: string): Promise<boolean> {
    const [run, quiet] = await Promise.all([this.bus.read.get(runs(id)), this.bus.read.isQuiet(id)]);
    return run?.status !== 'running' || (quiet && (await standingOf(this.bus, run)).status !== 'running');
  }
}
