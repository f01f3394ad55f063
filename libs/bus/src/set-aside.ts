import { parseEvent, Problem, type RunEvent, type ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { mailField } from './commit';
import { randomId, type Keys } from './keys';

export const MAX_SET_ASIDE = 10_000;

/** A stream entry that could not be handled, kept for an operator. */
export interface SetAsideEntry {
  /** Its partition, a hyphen, and its id in that partition's stream. */
  id: string;
  service: ServiceName;
  reason: string;
  at: string;
  entry: string;
}

export async function storeSetAside(
  redis: Redis,
  keys: Keys,
  partition: number,
  entry: Omit<SetAsideEntry, 'id'>,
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
    .flatMap((page, partition) =>
      page.map(([id, [, json = '']]) => ({
        ...(JSON.parse(json) as SetAsideEntry),
        id: `${partition}-${id}`,
      })),
    )
    .sort((a, b) => b.at.localeCompare(a.at))
    .slice(0, limit);
}

/** Takes an entry off the list, and with `retry` offers it to its service again. */
export async function takeSetAside(redis: Redis, keys: Keys, id: string, retry: boolean): Promise<void> {
  const [, partition, inStream = ''] = /^(\d{1,3})-(\d{1,15}-\d{1,15})$/.exec(id) ?? [];
  const key = keys.setAside(Number(partition));
  const [[, [, json] = []] = []] = partition ? await redis.xrange(key, inStream, inStream) : [];
  if (!json) throw new Problem('not_found', `No entry ${id} is set aside.`);
  const { service, entry } = JSON.parse(json) as SetAsideEntry;
  const batch = redis.multi().xdel(key, inStream);
  if (retry) {
    let event: RunEvent;
    try {
      event = parseEvent(entry);
    } catch {
      throw new Problem(
        'conflict',
        `Entry ${id} is no event that this version can read, so it cannot be tried again.`,
      );
    }
    // Under its old id it would count as handled.
    const again = { ...event, id: randomId() };
    batch
      .hset(keys.busy(event.run), mailField(service, again.id), 'sent')
      .xadd(keys.stream(Number(partition), service), '*', 'event', JSON.stringify(again));
  }
  await batch.exec();
}
