import type { Redis } from 'ioredis';
import { operationAddress, type Operation } from './commit';
import type { Keys } from './keys';

const REPLICA_WAIT_MS = 2000;
/** A replica that has missed a wait is not waited for during this time, so that it cannot stall its primary. */
const LEFT_BEHIND_MS = 10_000;
const LOOK_AGAIN_MS = 1000;
const REPLICA_IN_STEP = /^slave\d+:.*state=online,.*lag=[01]\b/m;

/**
 * Redis answers a write before its replicas have it, so a failover could undo a commit that has been acted on: an
 * accepted request would vanish, or a tool would run twice. Where there is a replica, a commit waits for it.
 */
export class Replication {
  private readonly looks = new Map<number, { at: number; primary: Promise<string | undefined> }>();
  /** For each primary, the `WAIT` that is open, and the number of the last commit that was sent before it. */
  private readonly waits = new Map<string, { covers: number; done: Promise<void> }>();
  private readonly leftBehind = new Set<string>();
  private sent = 0;

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
  ) {}

  /** Sends a commit, and resolves to its reply once a replica has it. If a failover loses it first, sends it again. */
  async send(space: string, operation: Operation | null, commit: () => Promise<string[]>): Promise<string[]> {
    if (!operation) return commit();
    const number = ++this.sent;
    const [wasReplicated, reply] = await Promise.all([this.replicatedPrimaryOf(space), commit()]);
    if (!wasReplicated || reply[0] === 'refused') return reply;
    const primary = await this.replicatedPrimaryOf(space);
    if (primary && !this.leftBehind.has(primary)) await this.waitForReplica(primary, space, number);
    // If the primary has died meanwhile, its successor answers this.
    const kept = await this.redis.hget(...operationAddress(this.keys, space, operation));
    return kept?.startsWith(`${operation.id} `) ? reply : commit();
  }

  /** The id of a space's primary, if it has a replica that keeps up. */
  private replicatedPrimaryOf(space: string): Promise<string | undefined> {
    const partition = this.keys.partitionOf(space);
    let look = this.looks.get(partition);
    if (!look || performance.now() - look.at > LOOK_AGAIN_MS) {
      const primary = this.askPrimary(space, 'info', 'replication').then((info) =>
        REPLICA_IN_STEP.test(info) ? (/^master_replid:(\w+)/m.exec(info)?.[1] ?? 'primary') : undefined,
      );
      this.looks.set(partition, (look = { at: performance.now(), primary }));
    }
    return look.primary;
  }

  /** `WAIT` covers what its connection sent before it, so commits share one. It holds that connection meanwhile. */
  private waitForReplica(primary: string, space: string, commitNumber: number): Promise<void> {
    const open = this.waits.get(primary);
    if (open && commitNumber <= open.covers) return open.done;
    const done = this.askPrimary(space, 'wait', 1, REPLICA_WAIT_MS).then((replicas) => {
      if (this.waits.get(primary)?.done === done) this.waits.delete(primary);
      if (Number(replicas) > 0) return;
      this.leftBehind.add(primary);
      setTimeout(() => this.leftBehind.delete(primary), LEFT_BEHIND_MS).unref();
    });
    this.waits.set(primary, { covers: this.sent, done });
    return done;
  }

  /** On a Cluster, the key beside it takes a command to the right node. Empty if it fails: a host may forbid it. */
  private async askPrimary(space: string, command: string, ...args: (string | number)[]): Promise<string> {
    const asked = this.redis.pipeline([
      [command, ...args],
      ['exists', this.keys.operations(space)],
    ]);
    const replies = await asked.exec().catch(() => null);
    return String((replies?.[0]?.[1] as string | number | undefined) ?? '');
  }
}
