import { FORMAT_VERSION, messageOf, Problem } from '@convoke/contracts';
import { Redis, type RedisOptions } from 'ioredis';
import { Keys } from './keys';

export interface Log {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

const CONNECT_TIMEOUT_MS = 5000;
const MAX_RECONNECT_DELAY_MS = 500;
/** A command waits through about ten seconds of reconnecting before it fails. */
const RECONNECTS_PER_COMMAND = 20;
const MIN_REDIS_MAJOR = 7;

export function connect(url: string, log: Log, options: RedisOptions = {}): Redis {
  const redis = new Redis(url, {
    connectTimeout: CONNECT_TIMEOUT_MS,
    maxRetriesPerRequest: RECONNECTS_PER_COMMAND,
    retryStrategy: (attempt) => Math.min(attempt * 100, MAX_RECONNECT_DELAY_MS),
    ...options,
  });
  return redis.on('error', (error) => log.debug({ cause: messageOf(error) }, 'Redis connection failed'));
}

/** Connects once, so that a wrong address or password is an error now and not an endless retry. */
export async function connectFirst(url: string, log: Log): Promise<Redis> {
  const redis = connect(url, log, { lazyConnect: true });
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error('it did not answer')), 2 * CONNECT_TIMEOUT_MS);
      redis.once('error', reject).connect().then(resolve, reject);
    });
    return redis;
  } catch (error) {
    redis.disconnect();
    const address = redis.options.path ?? `${redis.options.host}:${redis.options.port}`;
    throw new Problem(
      'unavailable',
      `Cannot use Redis at ${address}: ${messageOf(error)}. Start it or correct REDIS_URL; without REDIS_URL, \`convoke serve\` starts its own.`,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** Accepted work is as durable as Redis is set to be. */
export async function checkDurability(redis: Redis, log: Log): Promise<void> {
  const info = await redis.info();
  const field = (name: string) => new RegExp(`^${name}:(.*)$`, 'm').exec(info)?.[1]?.trim();
  const version = field('redis_version') ?? '';
  if (Number.parseInt(version) < MIN_REDIS_MAJOR) {
    throw new Problem(
      'unavailable',
      `Redis ${version} is too old. Use Redis ${MIN_REDIS_MAJOR}.0 or later, or Valkey.`,
    );
  }
  const policy = field('maxmemory_policy') ?? 'noeviction';
  if (policy !== 'noeviction') {
    throw new Problem(
      'unavailable',
      `Redis has maxmemory-policy ${policy}, so it may silently drop accepted work. Set maxmemory-policy noeviction.`,
    );
  }
  // Hosted services often forbid CONFIG.
  const fsync = await redis.config('GET', 'appendfsync').then(
    ([, value]) => value,
    () => 'unknown',
  );
  if (field('aof_enabled') !== '1' || fsync !== 'always') {
    log.warn(
      { appendonly: field('aof_enabled') === '1', appendfsync: fsync },
      'Redis may lose accepted work if it dies. Set appendonly yes and appendfsync always.',
    );
  }
}

/** The first start fixes the format and the number of partitions; later ones follow what is stored. */
export async function openFormat(redis: Redis, prefix: string, partitions: number): Promise<Keys> {
  const fresh = JSON.stringify({ version: FORMAT_VERSION, partitions });
  const stored = JSON.parse((await redis.set(Keys.format(prefix), fresh, 'NX', 'GET')) ?? fresh) as {
    version: number;
    partitions: number;
  };
  if (stored.version > FORMAT_VERSION) {
    throw new Problem(
      'unavailable',
      `This Redis holds data in format ${stored.version}, and this Convoke reads up to ${FORMAT_VERSION}. Upgrade Convoke.`,
    );
  }
  return new Keys(prefix, stored.partitions);
}

/** Whether a failure says that a store is away, rather than that the work is wrong. */
export function isOutage(error: unknown): boolean {
  if (error instanceof Problem) return error.kind === 'unavailable';
  return /max retries per request|Connection is closed|^(LOADING|OOM|READONLY|CLUSTERDOWN) /.test(
    messageOf(error),
  );
}
