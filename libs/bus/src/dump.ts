import type { Redis } from 'ioredis';
import { Keys } from './keys';

const RESTORED_AT_ONCE = 200;

/**
 * Every commit stays within one partition, so a partition read by one script is a state that once was.
 * KEYS any key of the partition   ARGV its keys' common beginning   result (name, ms to live, value)...
 */
const DUMP_SCRIPT = `#!lua flags=no-writes
local dumped = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
  dumped[#dumped + 1] = {string.sub(key, #ARGV[1] + 1), math.max(0, redis.call('PTTL', key)), redis.call('DUMP', key)}
end
return dumped`;

/** `value` is in base64, as Redis's DUMP gives it. A key with no `ttlMs` does not expire. */
export type DumpedKey = [name: string, ttlMs: number, value: string];

/** Queues, rate limits and who is alive are left out: they make themselves again. */
export async function dumpPartition(redis: Redis, keys: Keys, partition: number): Promise<DumpedKey[]> {
  const start = keys.in(partition, '');
  const dumped = (await redis.callBuffer('EVAL', DUMP_SCRIPT, 1, start, start)) as [Buffer, number, Buffer][];
  return dumped
    .map(([name, ttlMs, value]): DumpedKey => [name.toString(), ttlMs, value.toString('base64')])
    .filter(([name]) => ![keys.presence(), Keys.format(keys.prefix)].includes(start + name));
}

export async function restorePartition(
  redis: Redis,
  keys: Keys,
  partition: number,
  dumped: DumpedKey[],
): Promise<void> {
  for (let from = 0; from < dumped.length; from += RESTORED_AT_ONCE)
    await Promise.all(
      dumped
        .slice(from, from + RESTORED_AT_ONCE)
        .map(([name, ttlMs, value]) =>
          redis.restore(keys.in(partition, name), ttlMs, Buffer.from(value, 'base64'), 'REPLACE'),
        ),
    );
}
