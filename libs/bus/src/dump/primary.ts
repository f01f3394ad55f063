import type { Redis } from 'ioredis';
import { primariesOf } from '../connection';

const COMMAND_TIMEOUT_MS = 120_000;

/** A connection of its own to the server that has `key`. It never reconnects, so no command is sent twice or elsewhere. */
export async function connectToPrimary(redis: Redis, key: string): Promise<Redis> {
  const primary = await Promise.any(
    primariesOf(redis).map((node) => node.exists(key).then(() => node)),
  ).catch((error: AggregateError) => Promise.reject(error.errors[0] as Error));
  const own = primary.duplicate({
    // The client shows tracked changes only as the older protocol sends them.
    protocol: 2,
    lazyConnect: true,
    retryStrategy: () => null,
    reconnectOnError: null,
    commandTimeout: COMMAND_TIMEOUT_MS,
  });
  await own.on('error', () => {}).connect();
  return own;
}
