import type { Redis } from 'ioredis';
import type { Keys } from '../keys';
import { connectToPrimary } from './primary';
import type { DumpedKey } from './reading';

const RESTORED_AT_ONCE = 200;

function apply(redis: Redis, key: string, [, ttlMs, value]: DumpedKey): Promise<unknown> {
  if (value === null) return redis.unlink(key);
  if (typeof value === 'string') return redis.restore(key, ttlMs, Buffer.from(value, 'base64'), 'REPLACE');
  const [command = '', ...rest] = value;
  return redis.call(command, [key, ...rest.map((text) => Buffer.from(text, 'latin1'))]);
}

/** Takes the steps of a dump, or the next of them, in their order. */
export async function restorePartition(
  shared: Redis,
  keys: Keys,
  partition: number,
  dumped: DumpedKey[],
): Promise<void> {
  const redis = await connectToPrimary(shared, keys.in(partition, ''));
  try {
    for (let from = 0; from < dumped.length; from += RESTORED_AT_ONCE)
      await Promise.all(
        dumped
          .slice(from, from + RESTORED_AT_ONCE)
          .map((step) => apply(redis, keys.in(partition, step[0]), step)),
      );
  } finally {
    redis.disconnect();
  }
}
