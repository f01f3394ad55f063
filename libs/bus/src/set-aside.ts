import { parseEvent, Problem, type RunEvent, type ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { mailField } from './commit';
import { randomId, type Keys } from './keys';

export const MAX_SET_ASIDE = 10_000;
const PAGE = 500;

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

/** Removes the entries of a space that is deleted. */
export async function dropSetAside(redis: Redis, keys: Keys, space: string): Promise<void> {
  const key = keys.setAside(keys.partitionOf(space));
  // An event is stored as a string in a string.
  const mark = JSON.stringify(`"run":"${space}"`).slice(1, -1);
  for (let page = await redis.xrange(key, '-', '+', 'COUNT', PAGE); page.length > 0;) {
    const ids = page.flatMap(([id, [, json]]) => (json?.includes(mark) ? [id] : []));
    if (ids.length > 0) await redis.xdel(key, ...ids);
    page = page.length < PAGE ? [] : await redis.xrange(key, `(${page.at(-1)?.[0]}`, '+', 'COUNT', PAGE);
  }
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
