import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Problem } from '@convoke/contracts';
import { fullDisk } from '@convoke/host';
import type { Redis } from 'ioredis';
import { isOutage } from './connection';
import type { Keys } from './keys';
import type { StorageWaits } from './storage-waits';

const DISK_LOOK_EVERY_MS = 100;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5000;
/** Above the longest time between two tries, of a step or of an event. */
const SHOWN_MS = 12_000;

/** Redis answers, and takes no write from anyone: its disk is full, or it lacks its replicas. */
export class WritesRefused extends Problem {
  constructor(message: string) {
    super('unavailable', message);
  }
}

/** What a run waits for while a store is away or a disk is full, in the middle of a step or of an event. */
export class Outages {
  private wasFullAtMs = 0;
  private lastLook: { atMs: number; full?: string; sinceMs?: number } = { atMs: 0 };

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    /** Those that this service and its Redis write to. */
    private readonly folders: string[],
    private readonly tell: (run: string, text: string) => Promise<unknown>,
  ) {}

  /** Says which disk is full and what to do, or nothing. */
  fullDisk(): string | undefined {
    const atMs = Date.now();
    if (atMs - this.lastLook.atMs >= DISK_LOOK_EVERY_MS) {
      const full = this.folders.map(fullDisk).find(Boolean);
      if (full) this.wasFullAtMs = atMs;
      this.lastLook = { atMs, full, sinceMs: full ? (this.lastLook.sinceMs ?? atMs) : undefined };
    }
    return this.lastLook.full;
  }

  requireRoom(): void {
    const full = this.fullDisk();
    if (full) throw new Problem('unavailable', full);
  }

  /** The cause and the next step, if a failure can pass. On a full disk any may, since programs word it in many ways. */
  reasonFor(error: unknown): string | undefined {
    return this.fullDisk() ?? (isOutage(error) ? messageOf(error) : undefined);
  }

  /** What a live run waits for. It lapses unless the wait goes on. */
  async of(run: string): Promise<{ reason: string; since: string } | undefined> {
    const full = this.fullDisk();
    const [reason, sinceMs] = full
      ? [full, this.lastLook.sinceMs]
      : await this.redis.hmget(this.keys.outage(run), 'reason', 'since');
    return reason ? { reason, since: new Date(Number(sinceMs)).toISOString() } : undefined;
  }

  /** Whether any run may be waiting. */
  async any(): Promise<boolean> {
    return Boolean(this.fullDisk() ?? (await this.redis.exists(this.keys.anyOutage())));
  }

  /** Whether a run waits, or has had no time yet to go on since the disk was full. */
  async holdsUp(run: string): Promise<boolean> {
    return Boolean(await this.of(run)) || Date.now() - this.wasFullAtMs < SHOWN_MS;
  }

  /** Shows a wait, and tells the run's people as it begins. Redis may be what is away, so this never fails. */
  async show(run: string, reason: string): Promise<void> {
    try {
      const key = this.keys.outage(run);
      const shown = this.redis.multi().hsetnx(key, 'since', Date.now()).hset(key, 'reason', reason);
      const [[, isNew] = []] = (await shown.pexpire(key, SHOWN_MS).exec()) ?? [];
      await this.redis.set(this.keys.anyOutage(), 1, 'PX', SHOWN_MS);
      if (isNew) await this.tell(run, `The run waits for storage, and goes on by itself. ${reason}`);
    } catch {
      // The next try shows it.
    }
  }

  /**
   * Tries `work` until the store is back, or `signal` aborts. For the part of a step that follows an effect: giving
   * the step up would lose what it did. `work` must be safe to repeat.
   */
  async outlast<T>(
    run: string,
    signal: AbortSignal,
    waits: StorageWaits,
    work: () => Promise<T>,
  ): Promise<T> {
    let endWait: (() => void) | undefined;
    try {
      for (let tries = 0; ; tries++) {
        try {
          const value = await work();
          if (tries > 1) await this.redis.del(this.keys.outage(run)).catch(() => {});
          return value;
        } catch (error) {
          const reason = error instanceof Problem && !isOutage(error) ? undefined : this.reasonFor(error);
          if (!reason) throw error;
          endWait ??= waits.begin();
          if (tries > 0) await this.show(run, reason);
          const restMs = this.fullDisk() ? 4 * FIRST_RETRY_MS : FIRST_RETRY_MS * 2 ** tries;
          if (await sleep(Math.min(restMs, MAX_RETRY_MS), false, { signal }).catch(() => true)) throw error;
        }
      }
    } finally {
      endWait?.();
    }
  }
}
