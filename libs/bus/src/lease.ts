import pLimit from 'p-limit';
import { Superseded, type Bus, type Rule } from './bus';
import type { Change } from './change';
import { randomId } from './keys';
import type { ListRef, RecordKind, Ref, Source, TurnRef } from './records';

/** Keep it above twice the longest pause of the event loop. With the sweep, it bounds recovery at 12 s. */
export const DEFAULT_LEASE_MS = 8000;
const HEARTBEATS_PER_LEASE = 4;

/** Remembers the records that every step guards. The guard checks them, so a stale one costs only a retry. */
class RememberingSource implements Source {
  readonly names = new Set<string>();
  private readonly known = new Map<string, string | null>();

  constructor(private readonly source: Source) {}

  async stored(ref: Ref<unknown>): Promise<string | null> {
    const remembered = this.known.get(ref.name);
    if (remembered !== undefined) return remembered;
    const stored = await this.source.stored(ref);
    if (this.names.has(ref.name)) this.known.set(ref.name, stored);
    return stored;
  }

  length = (list: ListRef<unknown>) => this.source.length(list);
  all = <T>(kind: RecordKind<T>, space: string) => this.source.all(kind, space);
  forget = () => this.known.clear();
}

/** The right to work for one actor. Every commit made through it is refused once someone else holds it. */
export class Lease {
  /** The time is for judging progress; the random part tells holders apart. */
  readonly token = `${Date.now()}.${randomId()}`;
  /** Called at each heartbeat and each halt, for the turn to look whether it may go on. */
  onCheck: () => void = () => {};
  private readonly aborter = new AbortController();
  private readonly inOrder = pLimit(1);
  private readonly source: RememberingSource;
  private sequence = 0;
  private renewedAt = Date.now();
  private heartbeat: NodeJS.Timeout | undefined;

  private constructor(
    private readonly bus: Bus,
    readonly turn: TurnRef,
    private readonly leaseMs: number,
    /** Aborts when the service begins to stop. The turn should hand over at its next step. */
    readonly stopping: AbortSignal,
  ) {
    this.source = new RememberingSource(bus.read);
  }

  /** Succeeds only if the actor is due: woken, or left by a holder whose lease ran out. */
  static async claim(
    bus: Bus,
    turn: TurnRef,
    leaseMs: number,
    stopping: AbortSignal,
  ): Promise<Lease | undefined> {
    const lease = new Lease(bus, turn, leaseMs, stopping);
    try {
      await lease.transact((change) => {
        change.guard({ guard: 'overdue', due: turn });
        lease.extend(change);
      });
    } catch (error) {
      if (error instanceof Superseded) return undefined;
      throw error;
    }
    lease.heartbeat = setInterval(() => lease.beat(), leaseMs / HEARTBEATS_PER_LEASE);
    return lease;
  }

  /** Aborts when whatever the turn is running must end now. */
  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  abort(reason: Error): void {
    this.aborter.abort(reason);
  }

  /** Saves reading these records of the run again for each commit that guards them. */
  remember(...refs: Ref<unknown>[]): void {
    for (const { name } of refs) this.source.names.add(name);
  }

  /** Commits run one after another. Throws `Superseded` if the lease is lost. */
  commit<T>(rule: Rule<T>): Promise<T> {
    return this.transact((change) => {
      this.guard(change);
      return rule(change);
    });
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
  }

  private transact<T>(rule: Rule<T>): Promise<T> {
    return this.inOrder(() => {
      const operation = { id: `${this.token}/${this.sequence++}`, slot: `turn:${this.turn.actor}` };
      return this.bus.transact(this.turn.run, rule, { operation, source: this.source });
    });
  }

  /** Has a change refused once the lease is someone else's. */
  guard(change: Change): void {
    change.guard({ guard: 'lease', turn: this.turn, token: this.token });
  }

  private extend(change: Change): void {
    change.write({ write: 'lease', turn: this.turn, token: this.token, ms: this.leaseMs });
  }

  private beat(): void {
    const sentAt = Date.now();
    const renew = (change: Change) => {
      this.guard(change);
      this.extend(change);
    };
    const renewal = this.bus.transact(this.turn.run, renew, { operation: null });
    // Cut off from Redis, a holder must assume that it has a successor, and stop its commands.
    const patienceMs = Math.max(this.renewedAt + this.leaseMs - sentAt, this.leaseMs / HEARTBEATS_PER_LEASE);
    const deadline = setTimeout(() => {
      if (this.renewedAt < sentAt) this.abort(new Superseded('The lease ran out'));
    }, patienceMs).unref();
    renewal.then(
      () => {
        clearTimeout(deadline);
        this.renewedAt = sentAt;
        this.onCheck();
      },
      (error: unknown) => {
        if (error instanceof Superseded) this.abort(error);
      },
    );
  }
}
