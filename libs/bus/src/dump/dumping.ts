import { Problem } from '@convoke/contracts';
import { ReplyError, type Redis } from 'ioredis';
import { Keys } from '../keys';
import { Changes } from './changes';
import { connectToPrimary } from './primary';
import { readKeys, type DumpedKey } from './reading';

const KEYS_SCANNED = 1000;
/** Each of these rounds has less to read than the one before, and holds nobody up. */
const FREE_ROUNDS = 3;
const MAX_ROUNDS = 20;
/** Renewed with each page, so it ends this soon after a backup that stalls or dies. Well under a lease. */
const PAUSE_MS = 3000;
const MAX_BYTES_AT_ONCE = 2 ** 30;

/** KEYS any key of the partition   ARGV its keys' common beginning   result (key, ms to live, value)... */
const AT_ONCE_SCRIPT = `#!lua flags=no-writes
local dumped = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
  dumped[#dumped + 1] = {key, math.max(0, redis.call('PTTL', key)), redis.call('DUMP', key)}
end
return dumped`;

interface Partition {
  redis: Redis;
  /** Its keys' common beginning. */
  start: string;
  isKept: (key: string) => boolean;
}

/**
 * The steps that restore a partition as it was at one instant, at the end of the dump. Every commit stays within a
 * partition, so that is a state that once was. Queues, rate limits and who is alive are left out: they make
 * themselves again.
 */
export async function* dumpPartition(shared: Redis, keys: Keys, index: number): AsyncGenerator<DumpedKey[]> {
  const start = keys.in(index, '');
  const isKept = (key: string) => key !== keys.presence() && key !== Keys.format(keys.prefix);
  const redis = await connectToPrimary(shared, start);
  let listener: Redis | undefined;
  try {
    listener = await connectToPrimary(shared, start);
    const changes = await Changes.track(redis, listener, start);
    const partition = { redis, start, isKept };
    if (changes) {
      yield* readAll(partition);
      yield* catchUp(partition, changes);
    } else yield await readAtOnce(partition);
  } finally {
    redis.disconnect();
    listener?.disconnect();
  }
}

async function* readAll({ redis, start, isKept }: Partition): AsyncGenerator<DumpedKey[]> {
  const match = `${start.replace(/[*?[\]\\]/g, '\\$&')}*`;
  for await (const found of redis.scanStream({ match, count: KEYS_SCANNED }) as AsyncIterable<string[]>)
    yield* readKeys(redis, start, found.filter(isKept));
}

/** Reads again what has changed, until a round passes with no change. On a busy Redis, writers wait for the last round. */
async function* catchUp({ redis, start, isKept }: Partition, changes: Changes): AsyncGenerator<DumpedKey[]> {
  const unlessRefused = (error: Error) => (error instanceof ReplyError ? false : Promise.reject(error));
  const pause = () => redis.call('CLIENT', 'PAUSE', PAUSE_MS, 'WRITE').catch(unlessRefused);
  let paused = false;
  try {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (round >= FREE_ROUNDS) paused = Boolean(await pause());
      const changed = (await changes.take()).filter(isKept);
      if (changed.length === 0) return;
      for await (const steps of readKeys(redis, start, changed)) {
        yield steps;
        if (paused) await pause();
      }
    }
  } finally {
    if (paused) await redis.call('CLIENT', 'UNPAUSE').catch(() => {});
  }
  throw new Problem(
    'unavailable',
    `Redis's data changed during each of ${MAX_ROUNDS} tries to read it. ${paused ? 'Back up to a faster place' : "Allow Convoke's Redis user CLIENT PAUSE"}, or try at a quieter time.`,
  );
}

/** For a Redis that does not tell what changes. It answers nobody meanwhile. */
async function readAtOnce({ redis, start, isKept }: Partition): Promise<DumpedKey[]> {
  if (Number(/used_memory:(\d+)/.exec(await redis.info('memory'))?.[1]) > MAX_BYTES_AT_ONCE)
    throw new Problem(
      'too_large',
      "Redis holds over 1 GB and refuses CLIENT TRACKING, so it cannot be read in pieces. Allow Convoke's Redis user that command.",
    );
  const dumped = (await redis.callBuffer('EVAL', AT_ONCE_SCRIPT, 1, start, start)) as [
    Buffer,
    number,
    Buffer,
  ][];
  return dumped
    .filter(([key]) => isKept(key.toString()))
    .map(([key, ttlMs, value]) => [key.toString().slice(start.length), ttlMs, value.toString('base64')]);
}
