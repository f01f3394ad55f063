import type { Redis } from 'ioredis';
import { operationAddress, type Operation } from './commit';
import type { Keys } from './keys';

const REPLICA_WAIT_MS = 2000;
/** A replica that has missed a wait is not waited for during this time, so that it cannot stall its primary. */
const LEFT_BEHIND_MS = 10_000;
const LOOK_AGAIN_MS = 1000;
/** `WAIT` covers only what came before its connection's own last write, so this writes, and leaves nothing. */
const TOUCH_SCRIPT = `redis.call('SET', KEYS[1], '') redis.call('DEL', KEYS[1])`;

type Command = [name: string, ...args: (string | number)[]];

/** A replica reports once a second, and `lag` counts the clock's ticks since: a report that is barely late makes it 2. */
export const hasReplicaInStep = (info: string): boolean =>
  /^slave\d+:.*state=online,.*lag=[0-2]\b/m.test(info);

const idIn = (info: string) => /^master_replid:(\w+)/m.exec(info)?.[1] ?? 'primary';

/**
 * Redis answers a write before its replicas have it, so a failover could undo a commit that has been acted on: an
 * accepted request would vanish, or a tool would run twice. Where there is a replica, a commit waits for it,
 * and so does a read that no guard checks later.
 */
export class Replication {
  private readonly looks = new Map<number, { at: number; primary: Promise<string | undefined> }>();
  /** For each primary, the `WAIT` that is open, and the number of the last command that was sent before it. */
  private readonly waits = new Map<string, { covers: number; done: Promise<string> }>();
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

  /**
   * Resolves to what `read` found once a replica has it too. If a failover comes first, reads again. An empty result
   * is not waited for. With `inPages`, `read` may send more than one command.
   */
  async read<T>(
    space: string,
    read: () => Promise<T>,
    { isEmpty, inPages = false }: { isEmpty?: (found: T) => boolean; inPages?: boolean },
  ): Promise<T> {
    for (;;) {
      const number = ++this.sent;
      const [primary, found] = await Promise.all([this.replicatedPrimaryOf(space), read()]);
      if (!primary || this.leftBehind.has(primary) || isEmpty?.(found)) return found;
      if (primary !== (await this.replicatedPrimaryOf(space))) continue;
      if (primary === (await this.waitForReplica(primary, space, inPages ? ++this.sent : number)))
        return found;
      this.looks.delete(this.keys.partitionOf(space));
    }
  }

  /** The id of a space's primary, if it has a replica that keeps up. */
  replicatedPrimaryOf(space: string): Promise<string | undefined> {
    const partition = this.keys.partitionOf(space);
    let look = this.looks.get(partition);
    if (!look || performance.now() - look.at > LOOK_AGAIN_MS) {
      const primary = this.askPrimary(space, ['info', 'replication']).then(([info = '']) =>
        hasReplicaInStep(info) ? idIn(info) : undefined,
      );
      this.looks.set(partition, (look = { at: performance.now(), primary }));
    }
    return look.primary;
  }

  /** Resolves to the id of the primary that answered. `WAIT` holds its connection, so all that was sent before shares one. */
  private waitForReplica(primary: string, space: string, number: number): Promise<string> {
    const open = this.waits.get(primary);
    if (open && number <= open.covers) return open.done;
    const done = this.askPrimary(
      space,
      ['eval', TOUCH_SCRIPT, 1, this.keys.operation(this.keys.partitionOf(space), 'touch')],
      ['wait', 1, REPLICA_WAIT_MS],
      ['info', 'replication'],
    ).then(([, replicas, info = '']) => {
      if (this.waits.get(primary)?.done === done) this.waits.delete(primary);
      if (!Number(replicas)) {
        this.leftBehind.add(primary);
        setTimeout(() => this.leftBehind.delete(primary), LEFT_BEHIND_MS).unref();
      }
      return idIn(info);
    });
    this.waits.set(primary, { covers: this.sent, done });
    return done;
  }

  /** On a Cluster, the key beside them takes commands to the right node. A reply is empty if its command fails: a host may forbid it. */
  private async askPrimary(space: string, ...commands: Command[]): Promise<string[]> {
    const asked = this.redis.pipeline([...commands, ['exists', this.keys.operations(space)]]);
    const replies = await asked.exec().catch(() => null);
    return (replies ?? []).map(([, reply]) => String((reply as string | number | undefined) ?? ''));
  }
}
