import { messageOf, Problem } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { primariesOf, type Log } from './connection';

const MIN_REDIS_MAJOR = 7;

/** Accepted work is as durable as each primary is set to be. */
export async function checkDurability(redis: Redis, log: Log): Promise<void> {
  await Promise.all(
    primariesOf(redis).map((primary) => {
      const { host, port } = primary.options;
      return checkPrimary(
        primary,
        redis.isCluster ? `Redis at ${host}:${port}` : 'Redis',
        redis.isCluster,
        log,
      );
    }),
  );
}

async function checkPrimary(redis: Redis, which: string, inCluster: boolean, log: Log): Promise<void> {
  const unfit = (why: string) => new Problem('unavailable', `${which} ${why}`);
  const info = await redis.info().catch((error: unknown) => {
    throw unfit(`did not say how it is set: ${messageOf(error)}`);
  });
  const field = (name: string) => new RegExp(`^${name}:(.*)$`, 'm').exec(info)?.[1]?.trim();
  const version = field('redis_version') ?? '';
  if (Number.parseInt(version) < MIN_REDIS_MAJOR)
    throw unfit(`is too old (${version}). Use Redis ${MIN_REDIS_MAJOR}.0 or later, or Valkey.`);
  if (field('sentinel_masters'))
    throw unfit("is a Sentinel. Begin REDIS_URL with redis+sentinel://, and end it in the primary's name.");
  if (field('cluster_enabled') === '1' && !inCluster)
    throw unfit('is a node of a Cluster. Begin REDIS_URL with redis+cluster://.');
  if (field('role') === 'slave' && !inCluster) throw unfit('is a replica. Point REDIS_URL at its primary.');
  const policy = field('maxmemory_policy') ?? 'noeviction';
  if (policy !== 'noeviction')
    throw unfit(
      `has maxmemory-policy ${policy}, so it may silently drop accepted work. Set maxmemory-policy noeviction.`,
    );
  // Hosted services often forbid CONFIG.
  const fsync = await redis.config('GET', 'appendfsync').then(
    ([, value]) => value,
    () => 'unknown',
  );
  if (field('aof_enabled') !== '1' || fsync !== 'always') {
    log.warn(
      { appendonly: field('aof_enabled') === '1', appendfsync: fsync },
      `${which} may lose accepted work if it dies. Set appendonly yes and appendfsync always.`,
    );
  }
}
