import type { Redis } from 'ioredis';

export const SCAN_BATCH = 1000;

/** Redis answers with names and values in turn. */
export const pairsOf = (flat: string[]): [string, string][] =>
  Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i] as string, flat[2 * i + 1] as string]);

/** The fields of a hash that match, read in batches. */
export async function scanHash(redis: Redis, key: string, pattern = '*'): Promise<Record<string, string>> {
  const found: Record<string, string> = {};
  let cursor = '0';
  do {
    let pairs: string[];
    [cursor, pairs] = await redis.hscan(key, cursor, 'MATCH', pattern, 'COUNT', SCAN_BATCH);
    for (const [field, value] of pairsOf(pairs)) found[field] = value;
  } while (cursor !== '0');
  return found;
}
