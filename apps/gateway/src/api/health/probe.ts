import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@convoke/contracts';

const PATIENCE_MS = 2500;

export interface Finding {
  fault?: string;
  tookMs: number;
  ageMs: number;
}

/** Tries something for those who ask. They share one try, and none waits for a try that hangs. */
export class Probe {
  private current: { startMs: number; done: Promise<void>; endMs?: number; fault?: string } | undefined;

  constructor(
    private readonly attempt: () => Promise<unknown>,
    /** For how long a result is given again. */
    private readonly freshMs = 0,
  ) {}

  async find(): Promise<Finding> {
    const endMs = this.current?.endMs;
    const isSpent = endMs !== undefined && performance.now() - endMs >= this.freshMs;
    const current = !this.current || isSpent ? this.begin() : this.current;
    const leftMs = Math.max(0, current.startMs + PATIENCE_MS - performance.now());
    // If it is this process that was held up, the answer is already there to be read.
    await Promise.race([current.done, sleep(leftMs, undefined, { ref: false }).then(() => nextTurn())]);
    const now = performance.now();
    const tookMs = Math.round((current.endMs ?? now) - current.startMs);
    return current.endMs === undefined
      ? { fault: `It has not answered for ${Math.round(tookMs / 1000)} s.`, tookMs, ageMs: 0 }
      : { fault: current.fault, tookMs, ageMs: now - current.endMs };
  }

  private begin() {
    const end = (fault?: string) => void Object.assign(current, { endMs: performance.now(), fault });
    const current: NonNullable<Probe['current']> = {
      startMs: performance.now(),
      done: this.attempt().then(
        () => end(),
        (error: unknown) => end(messageOf(error)),
      ),
    };
    return (this.current = current);
  }
}
