import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Superseded, type Bus, type Rule } from './bus';
import type { Change } from './change';
import { crashPoint } from './crash-points';
import { randomId } from './keys';
import { WritesRefused } from './outages';
import type { TurnRef } from './records';
import { TurnCache } from './sources';
import { StorageWaits } from './storage-waits';

/** Keep it above twice the longest pause of the event loop. With the sweep, it bounds recovery at 12 s. */
export const DEFAULT_LEASE_MS = 8000;
const HEARTBEATS_PER_LEASE = 4;
const REFUSED_RETRY_MS = 200;

/** The right to work for one actor. Every commit made through it is refused once someone else holds it. */
export class Lease {
  /** The time is for judging progress; the random part tells holders apart. */
  readonly token = `${Date.now()}.${randomId()}`;
  /** Called at each heartbeat and each halt, for the turn to look whether it may go on. */
  onCheck: () => void = () => {};
  /**
   * Whether what the turn does now could do harm beside a successor. If so, it is stopped when the lease cannot be
   * renewed in time. If not, it goes on until Redis says who holds the lease, so that a failover loses no work.
   */
  actsOutside: () => boolean = () => true;
  private readonly aborter = new AbortController();
  private readonly inOrder = pLimit(1);
  readonly cache: TurnCache;
  readonly storageWaits = new StorageWaits();
  private isClaimed = false;
  private sequence = 0;
  private renewedAt = Date.now();
  private renewal: Promise<void> | undefined;
  /** Set while Redis leaves a renewal unanswered, which is a wait for storage and no working time. */
  private endSilence: (() => void) | undefined;
  private heartbeat: NodeJS.Timeout | undefined;

  /** It holds nothing yet: its first commit claims the lease. */
  constructor(
    private readonly bus: Bus,
    readonly turn: TurnRef,
    private readonly leaseMs: number,
    /** Aborts when the service begins to stop. The turn should hand over at its next step. */
    readonly stopping: AbortSignal,
  ) {
    this.cache = new TurnCache(bus.read, turn.run);
    this.heartbeat = setInterval(() => this.beat(), leaseMs / HEARTBEATS_PER_LEASE);
  }

  /** Whether a commit of it has been made. */
  get wasClaimed(): boolean {
    return this.isClaimed;
  }

  /** For a turn that acts before it has anything to commit. */
  async claim(): Promise<void> {
    if (!this.isClaimed) await this.commit(() => {});
  }

  /** Aborts when whatever the turn is running must end now. */
  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  abort(reason: Error): void {
    this.aborter.abort(reason);
  }

  /** For the moment before an outside effect: the reply to its commit may have been held up for longer than the lease. */
  async confirm(): Promise<void> {
    if (this.isOlderThan(HEARTBEATS_PER_LEASE / 2)) await this.renew();
  }

  /**
   * Commits run one after another. The first claims the lease, if the actor is due: woken, or left by a holder whose
   * lease ran out. Throws `Superseded` if it is not, or if the lease is lost.
   */
  commit<T>(rule: Rule<T>): Promise<T> {
    return this.inOrder(async () => {
      const operation = { id: `${this.token}/${this.sequence++}`, slot: `turn:${this.turn.actor}` };
      const guarded = (change: Change) => {
        if (this.isClaimed) this.guard(change);
        else this.take(change);
        return rule(change);
      };
      const value = await this.whenWritable(() =>
        this.bus.transact(this.turn.run, guarded, { operation, source: this.cache }),
      );
      if (this.isClaimed) return value;
      this.isClaimed = true;
      crashPoint('dispatch:lease-claimed', this.turn.service);
      return value;
    });
  }

  /** Tries `work` for as long as a store is away or the disk is full. It must be safe to repeat. */
  outlast<T>(work: () => Promise<T>): Promise<T> {
    return this.bus.outages.outlast(this.turn.run, this.signal, this.storageWaits, work);
  }

  /** Gives the lease up in this change, and has the actor woken after `wakeInMs` if that is given. */
  release(change: Change, wakeInMs: number | null = null): void {
    change.write({
      write: 'release',
      turn: this.turn,
      wakeInMs: wakeInMs === null ? null : Math.ceil(wakeInMs),
    });
  }

  end(): void {
    clearInterval(this.heartbeat);
    this.heartbeat = undefined;
  }

  private take(change: Change): void {
    change.guard({ guard: 'overdue', due: this.turn });
    this.extend(change);
    this.renewedAt = change.now;
  }

  /** While Redis takes no writes nobody else can claim the lease, so its holder keeps its step and waits. */
  private async whenWritable<T>(commit: () => Promise<T>): Promise<T> {
    let endWait: (() => void) | undefined;
    try {
      for (;;) {
        const sentAt = Date.now();
        try {
          return await commit();
        } catch (error) {
          if (!(error instanceof WritesRefused) || !this.isClaimed || !this.heartbeat || this.signal.aborted)
            throw error;
          this.renewedAt = Math.max(this.renewedAt, sentAt);
          endWait ??= this.storageWaits.begin();
          await sleep(REFUSED_RETRY_MS);
        }
      }
    } finally {
      endWait?.();
    }
  }

  /** Has a change refused once the lease is someone else's. */
  guard(change: Change): void {
    change.guard({ guard: 'lease', turn: this.turn, token: this.token });
  }

  private extend(change: Change): void {
    change.write({ write: 'lease', turn: this.turn, token: this.token, ms: this.leaseMs });
  }

  /** One that is being refused goes on trying, and no second joins it. */
  private renew(): Promise<void> {
    const extend = (change: Change) => {
      this.guard(change);
      this.extend(change);
    };
    return (this.renewal ??= this.whenWritable(async () => {
      // A late answer does not tell when the lease was renewed, so it is renewed again.
      do {
        const triedAt = Date.now();
        await this.bus.transact(this.turn.run, extend, { operation: null });
        this.renewedAt = triedAt;
        this.endSilence?.();
        this.endSilence = undefined;
      } while (this.heartbeat && this.isOlderThan(1));
    }).finally(() => (this.renewal = undefined)));
  }

  private isOlderThan(heartbeats: number): boolean {
    return Date.now() - this.renewedAt > (heartbeats * this.leaseMs) / HEARTBEATS_PER_LEASE;
  }

  private beat(): void {
    // A turn that is slow to begin, as with a server to start, should not look as if it were still queued.
    if (!this.isClaimed) return void this.claim().catch((error: Error) => this.abort(error));
    const sentAt = Date.now();
    if (this.renewal) this.endSilence ??= this.storageWaits.begin();
    // Cut off from Redis, a holder must assume that it has a successor.
    const patienceMs = Math.max(this.renewedAt + this.leaseMs - sentAt, this.leaseMs / HEARTBEATS_PER_LEASE);
    const deadline = setTimeout(() => {
      if (this.renewedAt < sentAt && this.actsOutside()) this.abort(new Superseded('The lease ran out'));
    }, patienceMs).unref();
    this.renew().then(
      () => {
        if (this.renewedAt >= sentAt) clearTimeout(deadline);
        this.onCheck();
      },
      (error: unknown) => {
        if (error instanceof Superseded) this.abort(error);
      },
    );
  }
}
