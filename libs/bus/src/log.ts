import { parseEvent, type RunEvent } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Keys } from './keys';

export interface LogEntry {
  /** Where to go on reading after this entry. */
  cursor: string;
  event: RunEvent;
}

export async function readLog(
  redis: Redis,
  keys: Keys,
  space: string,
  after: string,
  limit: number,
): Promise<LogEntry[]> {
  const entries = await redis.xrange(keys.log(space), `(${after}`, '+', 'COUNT', limit);
  return entries.map(([cursor, [, json = '']]) => ({ cursor, event: parseEvent(json) }));
}
