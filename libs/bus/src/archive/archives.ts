import { Problem } from '@convoke/contracts';
import type { BlobStore } from '@convoke/workspace';
import type { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';
import { crashPoint } from '../crash-points';
import type { Deletions } from '../deletions';
import { randomId, type Keys } from '../keys';
import { stampOf, valueOf, type RecordKind } from '../records';
import type { Replication } from '../replication';
import { pairsOf, scanHash } from '../scan';
import { dropSetAside } from '../set-aside';
import {
  ARCHIVE_FIELD,
  ARCHIVE_PREFIX,
  archiveKeyIn,
  LIST_FIELD,
  packArchive,
  unpackArchive,
  type Archive,
} from './format';
import { ARCHIVE_SCRIPTS } from './scripts';

const PAGE = 1000;
/** A space that could not be archived is left alone for this long. */
const CLAIM_MS = 10_000;
/** In characters of JSON. */
const CACHE_SIZE = 32 * 2 ** 20;

type Argument = string | number;
export interface ListRead {
  name: string;
  range?: [from: number, to: number];
}
type Scripted = Record<
  keyof typeof ARCHIVE_SCRIPTS,
  (keyCount: number, keysAndArgs: Argument[]) => Promise<unknown>
>;

const listsIn = (fields: string[]) =>
  fields.flatMap((field) => (field.startsWith(LIST_FIELD) ? [field.slice(LIST_FIELD.length)] : []));

/** A record has a stamp for a commit to guard. A place in a list or a log has none, so a read that finds one waits for the replica. */
const isEmpty = (found: unknown) => (Array.isArray(found) ? found.length : found) === 0;

/**
 * Moves spaces between Redis and the blob store. Nobody else need know where a space is: reads fall through
 * to its archive, and a commit brings it back first.
 */
export class Archives {
  private readonly cache = new LRUCache<string, Archive>({
    maxSize: CACHE_SIZE,
    ignoreFetchAbort: true,
    fetchMethod: async (key, _, { options }) => {
      const { archive, size } = await unpackArchive(key, await this.blobs.get(key));
      options.size = Math.min(size, CACHE_SIZE);
      return archive;
    },
  });

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly blobs: BlobStore,
    private readonly deletions: Deletions,
    private readonly replication: Replication,
  ) {
    for (const [name, lua] of Object.entries(ARCHIVE_SCRIPTS)) redis.defineCommand(name, { lua });
  }

  /** The archive that a space's mark names, if it names one. */
  load(mark: string | null | undefined): Promise<Archive> | undefined {
    const key = archiveKeyIn(mark);
    return key ? this.cache.forceFetch(key) : undefined;
  }

  /** Runs a read command on one of a space's keys. If the space is archived, its archive comes too. */
  async look<T>(space: string, key: string, ...command: Argument[]): Promise<[Archive | undefined, T]> {
    const look = () => this.run<[string | null, T]>('convokeLook', [this.keys.records(space), key], command);
    const [mark, found] = await (command[0] === 'XRANGE'
      ? this.replication.read(space, look, { isEmpty: ([, found]) => isEmpty(found) })
      : look());
    return [await this.load(mark), found];
  }

  /** Reads lists of one space in one command: a range of each, or without one its length. */
  async lists(space: string, asked: ListRead[]): Promise<[Archive | undefined, (string[] | number)[]]> {
    const keys = [this.keys.records(space), ...asked.map(({ name }) => this.keys.list(space, name))];
    const ranges = asked.flatMap(({ range }): Argument[] => range ?? ['', '']);
    const [mark, ...found] = await this.replication.read(
      space,
      () => this.run<[string | null, ...(string[] | number)[]]>('convokeLists', keys, ranges),
      { isEmpty: (all) => all.slice(1).every(isEmpty) },
    );
    return [await this.load(mark), found];
  }

  /** A space's records by name, unless it has over `max` or is archived. */
  async wholeSpace(space: string, max: number): Promise<Map<string, string> | undefined> {
    const flat = await this.run<string[] | null>('convokeWhole', [this.keys.records(space)], [max]);
    return flat ? new Map(pairsOf(flat)) : undefined;
  }

  /** The key of the archive that a space is in, or on its way to. */
  async keyOf(space: string): Promise<string | undefined> {
    return (await this.redis.hget(this.keys.records(space), ARCHIVE_FIELD))?.split(' ').at(-1);
  }

  /** Spaces that were retired `idleMs` ago, for this process to archive. */
  claim(partition: number, idleMs: number, limit: number): Promise<string[]> {
    return this.run('convokeClaim', [this.keys.retired(partition)], [idleMs, limit, CLAIM_MS]);
  }

  /** Returns false, and leaves the space where it is, if it is busy or changes meanwhile. */
  async archive(space: string): Promise<boolean> {
    const { keys, blobs } = this;
    const key = `${ARCHIVE_PREFIX}/${space}/${randomId()}.json.gz`;
    const state = [keys.records(space), keys.busy(space), keys.retired(keys.partitionOf(space))];
    if (!(await this.run('convokeMark', state, [space, key]))) return false;
    crashPoint('archive:marked');
    const archive = await this.replication.read(space, () => this.gather(space), { inPages: true });
    const bytes = await packArchive(archive);
    await blobs.put(key, bytes);
    if (!bytes.equals(await blobs.get(key)))
      throw new Problem('unavailable', `The blob store did not return ${key} as it was put.`);
    crashPoint('archive:uploaded');
    const others = this.otherKeys(space, Object.keys(archive.lists));
    if (await this.run('convokeSwap', [...state, ...others], [space, key])) return true;
    await blobs.remove(key);
    return false;
  }

  async thaw(space: string): Promise<void> {
    const { keys } = this;
    const key = await this.redis.hget(keys.records(space), ARCHIVE_FIELD);
    const archive = await this.load(key);
    if (!key || !archive) return;
    const names = [keys.records(space), keys.retired(keys.partitionOf(space))];
    const args: Argument[] = [space, key];
    const restore = (name: string, command: string, rows: string[][]) => {
      const index = names.includes(name) ? names.indexOf(name) + 1 : names.push(name);
      for (const row of rows) args.push(row.length, command, index, ...row);
    };
    restore(keys.records(space), 'HSET', Object.entries(archive.records));
    restore(keys.counters(space), 'HSET', Object.entries(archive.counters));
    restore(keys.operations(space), 'HSET', Object.entries(archive.operations));
    restore(
      keys.log(space),
      'XADD',
      archive.log.map(([id, event]) => [id, 'event', event]),
    );
    for (const [name, items] of Object.entries(archive.lists))
      restore(
        keys.list(space, name),
        'RPUSH',
        items.map((item) => [item]),
      );
    await this.run('convokeThaw', names, args);
  }

  /**
   * Deletes a space that nothing works on any more, wherever it is, but for its records of the kind to `keep`.
   * Of each of those, `reduce` says what stays.
   */
  async purge<T>(space: string, keep?: RecordKind<T>, reduce = (record: T) => record): Promise<void> {
    const { keys, redis } = this;
    const live = await scanHash(redis, keys.records(space));
    const records = (await this.load(live[ARCHIVE_FIELD]))?.records ?? live;
    const kept = Object.entries(records).filter(([name]) => keep && name.startsWith(`${keep.kind}:`));
    const batch = redis.multi().zrem(keys.retired(keys.partitionOf(space)), space);
    for (const key of [keys.records(space), ...this.otherKeys(space, listsIn(Object.keys(live)))])
      batch.unlink(key);
    for (const [name, stored] of kept)
      batch.hset(keys.records(space), name, stampOf(stored) + JSON.stringify(reduce(valueOf(stored) as T)));
    await dropSetAside(redis, keys, space);
    await Promise.all([batch.exec(), this.deletions.record(space)]);
    await this.blobs.removeAll(`${ARCHIVE_PREFIX}/${space}`);
  }

  /** Deletes a space whose archive is not among those that are `stored`, and says whether it did. */
  async dropIfLost(space: string, stored: Set<string>): Promise<boolean> {
    const records = this.keys.records(space);
    const key = archiveKeyIn(await this.redis.hget(records, ARCHIVE_FIELD));
    return Boolean(key && !stored.has(key) && (await this.redis.unlink(records)));
  }

  /** Page by page, so that a long run does not hold Redis up. The mark tells whether the pages belong together. */
  private async gather(space: string): Promise<Archive> {
    const { keys, redis } = this;
    const [{ [ARCHIVE_FIELD]: _, ...records }, counters, operations, log] = await Promise.all([
      scanHash(redis, keys.records(space)),
      scanHash(redis, keys.counters(space)),
      scanHash(redis, keys.operations(space)),
      paged<Archive['log'][number]>(async (sofar) => {
        const page = await redis.xrange(keys.log(space), `(${sofar.at(-1)?.[0] ?? 0}`, '+', 'COUNT', PAGE);
        return page.map(([id, [, event = '']]) => [id, event]);
      }),
    ]);
    const lists = listsIn(Object.keys(records)).map(async (name) => {
      const items = await paged<string>(({ length }) =>
        redis.lrange(keys.list(space, name), length, length + PAGE - 1),
      );
      return [name, items] as const;
    });
    return { records, counters, operations, log, lists: Object.fromEntries(await Promise.all(lists)) };
  }

  private otherKeys(space: string, lists: string[]): string[] {
    const { keys } = this;
    return [
      keys.log(space),
      keys.counters(space),
      keys.operations(space),
      ...lists.map((name) => keys.list(space, name)),
    ];
  }

  private run<T>(script: keyof Scripted, keys: string[], args: Argument[]): Promise<T> {
    return (this.redis as unknown as Scripted)[script](keys.length, [...keys, ...args]) as Promise<T>;
  }
}

async function paged<T>(next: (sofar: T[]) => Promise<T[]>): Promise<T[]> {
  const all: T[] = [];
  for (;;) {
    const page = await next(all);
    all.push(...page);
    if (page.length < PAGE) return all;
  }
}
