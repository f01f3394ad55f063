import type { ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Archives, ListRead } from './archive/archives';
import { ARCHIVE_FIELD } from './archive/format';
import { Batches } from './batches';
import { primariesOf } from './connection';
import { turnField } from './commit';
import { MARKS_SUFFIX } from './cover-script';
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
import { pairsOf, SCAN_BATCH, scanHash } from './scan';

const NEARLY_FULL = 0.85;

export type TurnState = { state: 'parked' | 'queued' } | { state: 'running'; since: number };

/** Reads that need no guard. Any service may read any record, whether its space is in Redis or archived. */
export class Reader implements Source {
  /** What is read of one space at the same time is read in one command. */
  private readonly records = new Batches(
    (space, names: string[]) =>
      this.redis.call('hmget', [this.keys.records(space), ARCHIVE_FIELD, ...names]) as Promise<
        (string | null)[]
      >,
  );
  private readonly lists = new Batches((space, asked: ListRead[]) => this.archives.lists(space, asked));

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly archives: Archives,
  ) {}

  async stored({ space, name }: Ref<unknown>): Promise<string | null> {
    const [index, answer] = this.records.ask(space, name);
    const found = await answer;
    const mark = found[0];
    return found[index + 1] ?? (mark ? ((await this.archives.load(mark))?.records[name] ?? null) : null);
  }

  wholeSpace(space: string, max: number): Promise<Map<string, string> | undefined> {
    return this.archives.wholeSpace(space, max);
  }

  async get<T>(ref: Ref<T>): Promise<T | undefined> {
    return valueOf<T>(await this.stored(ref));
  }

  async all<T>({ kind }: RecordKind<T>, space: string): Promise<T[]> {
    const key = this.keys.records(space);
    const pattern = `${kind}:*`;
    const [first, [cursor, page]] = await this.archives.look<[string, string[]]>(
      space,
      key,
      'HSCAN',
      0,
      'MATCH',
      pattern,
      'COUNT',
      SCAN_BATCH,
    );
    const whole = first !== undefined || cursor === '0';
    const live = whole ? Object.fromEntries(pairsOf(page)) : await scanHash(this.redis, key, pattern);
    // A longer scan takes several commands, and the space can leave between them.
    const archive = whole ? first : await this.archives.load(await this.redis.hget(key, ARCHIVE_FIELD));
    return Object.entries(archive?.records ?? live).flatMap(([name, stored]) =>
      name.startsWith(`${kind}:`) ? [valueOf(stored) as T] : [],
    );
  }

  async length({ space, name }: ListRef<unknown>): Promise<number> {
    const [index, answer] = this.lists.ask(space, { name });
    const [archive, found] = await answer;
    return archive?.lists[name]?.length ?? (found[index] as number);
  }

  /** Both ends are included, and negative ones count from the end. */
  async items<T>({ space, name }: ListRef<T>, from = 0, to = -1): Promise<T[]> {
    const [index, answer] = this.lists.ask(space, { name, range: [from, to] });
    const [archive, found] = await answer;
    const items = archive?.lists[name]?.slice(from, to + 1 || undefined) ?? (found[index] as string[]);
    return items.map((json) => JSON.parse(json) as T);
  }

  /** A counter that was never moved reads as 0. */
  async counters(space: string): Promise<(counter: string) => number> {
    const counters = await this.allCounters(space);
    return (counter) => counters.get(counter) ?? 0;
  }

  async allCounters(space: string): Promise<Map<string, number>> {
    const [archive, flat] = await this.archives.look<string[]>(space, this.keys.counters(space), 'HGETALL');
    const pairs = archive ? Object.entries(archive.counters) : pairsOf(flat);
    const counters = pairs.filter(([field]) => !field.endsWith(MARKS_SUFFIX));
    return new Map(counters.map(([counter, value]) => [counter, Number(value)]));
  }

  /** Whether a space holds anything. This opens no archive. */
  async exists(space: string): Promise<boolean> {
    return (await this.redis.exists(this.keys.records(space))) === 1;
  }

  /** Whether no turn is due or running and no event is on its way. */
  async isQuiet(run: string): Promise<boolean> {
    return (await this.redis.exists(this.keys.busy(run))) === 0;
  }

  /** Whether this turn is all that keeps its run from being quiet. */
  async isAlone(turn: TurnRef): Promise<boolean> {
    return (await this.redis.hkeys(this.keys.busy(turn.run))).every((field) => field === turnField(turn));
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

  /** An index's members from the first on, starting above `after`. */
  async oldest(name: string, limit: number, after?: string): Promise<string[]> {
    const pages = await Promise.all(
      this.keys.allPartitions.map((partition) =>
        this.redis.zrangebylex(
          this.keys.index(partition, name),
          after ? `(${after}` : '-',
          '+',
          'LIMIT',
          0,
          limit,
        ),
      ),
    );
    return pages.flat().sort().slice(0, limit);
  }

  /** What Redis, or a Cluster's fullest primary, uses and may use, in bytes. `max` is null if it has no limit. */
  async memory(): Promise<{ used: number; max: number | null }> {
    const infos = await Promise.allSettled(primariesOf(this.redis).map((primary) => primary.info('memory')));
    const all = infos.map((info) => {
      // A primary that is away must not stop work on the others.
      const text = info.status === 'fulfilled' ? info.value : '';
      const bytes = (field: string) => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(text)?.[1] ?? 0);
      return { used: bytes('used_memory'), max: bytes('maxmemory') || null };
    });
    const share = ({ used, max }: (typeof all)[number]) => used / (max ?? Number.MAX_SAFE_INTEGER);
    return all.sort((a, b) => share(b) - share(a))[0] ?? { used: 0, max: null };
  }

  /** From here on, new runs are refused and finished ones are archived at once. */
  async isNearlyFull(): Promise<boolean> {
    const { used, max } = await this.memory();
    return max !== null && used >= NEARLY_FULL * max;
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

  /** For how long the oldest of each has waited. Each command is O(log n), however long the queue. */
  async longestWaitsMs(service: ServiceName, nowMs: number): Promise<{ events: number; turns: number }> {
    const { redis, keys } = this;
    const longest = async (since: (partition: number) => Promise<string | undefined>) =>
      Math.max(
        0,
        ...(await Promise.all(keys.allPartitions.map(since))).map(
          (ms = '') => nowMs - Number.parseInt(ms) || 0,
        ),
      );
    const [events, turns] = await Promise.all([
      longest(async (p) => (await redis.xrange(keys.stream(p, service), '-', '+', 'COUNT', 1))[0]?.[0]),
      longest(async (p) => (await redis.zrange(keys.due(p, service), '0', '0', 'WITHSCORES'))[1]),
    ]);
    return { events, turns };
  }

  /** Redis's time in milliseconds: the one clock for everything that is due. */
  async clock(): Promise<number> {
    const [seconds, micros] = await this.redis.time();
    return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
  }
}
