import type { ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { turnField } from './commit';
import type { Keys } from './keys';
import {
  dueMember,
  valueOf,
  type ListRef,
  type RecordKind,
  type Ref,
  type Source,
  type TurnRef,
} from './records';

const SCAN_BATCH = 1000;

export type TurnState = { state: 'parked' | 'queued' } | { state: 'running'; since: number };

/** Reads that need no guard. Any service may read any record. */
export class Reader implements Source {
  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
  ) {}

  stored(ref: Ref<unknown>): Promise<string | null> {
    return this.redis.hget(this.keys.records(ref.space), ref.name);
  }

  async get<T>(ref: Ref<T>): Promise<T | undefined> {
    return valueOf<T>(await this.stored(ref));
  }

  async all<T>(kind: RecordKind<T>, space: string): Promise<T[]> {
    const found = new Map<string, T>();
    let cursor = '0';
    do {
      let pairs: string[];
      [cursor, pairs] = await this.redis.hscan(
        this.keys.records(space),
        cursor,
        'MATCH',
        `${kind.kind}:*`,
        'COUNT',
        SCAN_BATCH,
      );
      for (let i = 0; i < pairs.length; i += 2)
        found.set(pairs[i] as string, valueOf(pairs[i + 1] as string) as T);
    } while (cursor !== '0');
    return [...found.values()];
  }

  length(list: ListRef<unknown>): Promise<number> {
    return this.redis.llen(this.keys.list(list.space, list.name));
  }

  /** Both ends are included, and negative ones count from the end. */
  async items<T>(list: ListRef<T>, from = 0, to = -1): Promise<T[]> {
    const items = await this.redis.lrange(this.keys.list(list.space, list.name), from, to);
    return items.map((json) => JSON.parse(json) as T);
  }

  /** A counter that was never moved reads as 0. */
  async counters(space: string): Promise<(counter: string) => number> {
    const counters = await this.redis.hgetall(this.keys.counters(space));
    return (counter) => Number(counters[counter] ?? 0);
  }

  /** Whether no turn is due or running and no event is on its way. */
  async isQuiet(run: string): Promise<boolean> {
    return (await this.redis.exists(this.keys.busy(run))) === 0;
  }

  async turnState(turn: TurnRef): Promise<TurnState> {
    const due = this.keys.due(this.keys.partitionOf(turn.run), turn.service);
    const [token, dueAt, now] = await Promise.all([
      this.redis.hget(this.keys.busy(turn.run), turnField(turn)),
      this.redis.zscore(due, dueMember(turn)),
      this.clock(),
    ]);
    if (token === null) return { state: 'parked' };
    if (token === 'due' || Number(dueAt) <= now) return { state: 'queued' };
    return { state: 'running', since: Number.parseInt(token) };
  }

  /** An index's members from the last backwards, starting below `before`. */
  async index(name: string, limit: number, before?: string): Promise<string[]> {
    const pages = await Promise.all(
      this.keys.allPartitions.map((partition) =>
        this.redis.zrevrangebylex(
          this.keys.index(partition, name),
          before ? `(${before}` : '+',
          '-',
          'LIMIT',
          0,
          limit,
        ),
      ),
    );
    return pages.flat().sort().reverse().slice(0, limit);
  }

  /** How many events, and how many turns and timers that are due, wait for a service. */
  async backlog(service: ServiceName): Promise<{ events: number; turns: number }> {
    const { redis, keys } = this;
    const now = await this.clock();
    const total = async (count: (partition: number) => Promise<number>) =>
      (await Promise.all(keys.allPartitions.map(count))).reduce((a, b) => a + b);
    return {
      events: await total((partition) => redis.xlen(keys.stream(partition, service))),
      turns: await total((partition) => redis.zcount(keys.due(partition, service), 0, now)),
    };
  }

  /** Redis's time in milliseconds: the one clock for everything that is due. */
  async clock(): Promise<number> {
    const [seconds, micros] = await this.redis.time();
    return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
  }
}
