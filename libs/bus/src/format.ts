import { setTimeout as sleep } from 'node:timers/promises';
import { FORMAT_VERSION, Problem } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { Keys } from './keys';
import { PRESENCE_TTL_MS, type Presence } from './presence';

/** Enough to spread over a few primaries. Each costs every service a connection. */
const CLUSTER_PARTITIONS = 16;
const LOOK_AGAIN_MS = 250;

interface Format {
  version: number;
  partitions: number;
}

const currentFormat = (partitions: number) => JSON.stringify({ version: FORMAT_VERSION, partitions });

/** The first start fixes the format and the number of partitions; later ones follow what is stored. */
export async function openFormat(redis: Redis, prefix: string, wanted: number | undefined): Promise<Keys> {
  const fresh = currentFormat(wanted ?? (redis.isCluster ? CLUSTER_PARTITIONS : 1));
  const stored = JSON.parse((await redis.set(Keys.format(prefix), fresh, 'NX', 'GET')) ?? fresh) as Format;
  if (stored.version > FORMAT_VERSION) {
    throw new Problem(
      'unavailable',
      `This Redis holds data in format ${stored.version}, and this Convoke reads up to ${FORMAT_VERSION}. Upgrade Convoke.`,
    );
  }
  return new Keys(prefix, stored.partitions);
}

/**
 * A service calls this before it writes, so that an earlier release refuses the data from then on. Such a release looks
 * only as it starts, so none of its services may be alive. One that was killed seems alive for up to `waitMs`.
 */
export async function raiseFormat(
  { redis, keys, presence }: { redis: Redis; keys: Keys; presence: Presence },
  waitMs = PRESENCE_TTL_MS,
): Promise<void> {
  const key = Keys.format(keys.prefix);
  for (const deadline = Date.now() + waitMs; ; await sleep(LOOK_AGAIN_MS)) {
    const isLastLook = Date.now() > deadline;
    // In this order, a service of this release is never taken for an earlier one: it raises the format before it beats.
    const alive = new Set(await presence.alive());
    const { version } = JSON.parse((await redis.get(key)) ?? '') as Format;
    if (version >= FORMAT_VERSION) return;
    if (alive.size === 0) return void (await redis.set(key, currentFormat(keys.partitions)));
    if (isLastLook)
      throw new Problem(
        'conflict',
        `An earlier Convoke still runs on this Redis (${[...alive].sort().join(', ')}), and cannot read what this one stores. Stop all its services, then start this one.`,
      );
  }
}
