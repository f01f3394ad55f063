import type { ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Keys } from './keys';

const MAX_SET_ASIDE = 10_000;

/** A stream entry that could not be handled, kept for an operator. */
export interface SetAsideEntry {
  service: ServiceName;
  reason: string;
  at: string;
  entry: string;
}

export async function storeSetAside(
  redis: Redis,
  keys: Keys,
  partition: number,
  entry: SetAsideEntry,
): Promise<void> {
  await redis.xadd(
    keys.setAside(partition),
    'MAXLEN',
    '~',
    MAX_SET_ASIDE,
    '*',
    'entry',
    JSON.stringify(entry),
  );
}

export async function listSetAside(redis: Redis, keys: Keys, limit: number): Promise<SetAsideEntry[]> {
  const pages = await Promise.all(
    keys.allPartitions.map((partition) =>
      redis.xrevrange(keys.setAside(partition), '+', '-', 'COUNT', limit),
    ),
  );
  return pages
    .flat()
    .map(([, [, json = '']]) => JSON.parse(json) as SetAsideEntry)
    .sort((a, b) => b.at.localeCompare(a.at))
    .slice(0, limit);
}
