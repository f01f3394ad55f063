import type { Bus } from '@convoke/bus';

/** A backup that has not been heard from for this long has died. */
export const BACKUP_LEASE_MS = 15_000;
export const CUT_OFF = 'It was cut off before its end.';

export interface BackupStatus {
  running: boolean;
  succeededAtMs?: number;
  /** Why the last one that is over failed, if it did. */
  failure?: string;
}

/**
 * A full Redis is no reason to take no backup, hence the flag. A backup stays `unfinished` unless it lives to say otherwise.
 * KEYS status, lease   ARGV token, ms of the lease, what is said of one that died   result 1 if the lease is the token's
 */
const HOLD_SCRIPT = `#!lua flags=allow-oom
local holder = redis.call('GET', KEYS[2])
if holder and holder ~= ARGV[1] then return 0 end
if (redis.call('HGET', KEYS[1], 'unfinished') or ARGV[1]) ~= ARGV[1] then redis.call('HSET', KEYS[1], 'failure', ARGV[3]) end
redis.call('HSET', KEYS[1], 'unfinished', ARGV[1])
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
return 1`;

/** KEYS status, lease   ARGV token, why it failed or '' */
const END_SCRIPT = `#!lua flags=allow-oom
if redis.call('HGET', KEYS[1], 'unfinished') == ARGV[1] then
  redis.call('HDEL', KEYS[1], 'unfinished')
  redis.call('DEL', KEYS[2])
end
if ARGV[2] ~= '' then return redis.call('HSET', KEYS[1], 'failure', ARGV[2]) end
redis.call('HDEL', KEYS[1], 'failure')
return redis.call('HSET', KEYS[1], 'succeeded_at', redis.call('TIME')[1])`;

/** How an installation's backups go. It lies outside the partitions, so no backup holds it. */
export class Backups {
  private readonly keys: [status: string, lease: string];

  constructor(
    private readonly redis: Bus['redis'],
    prefix: string,
  ) {
    this.keys = [`${prefix}:{backup}:status`, `${prefix}:{backup}:lease`];
  }

  /** Begins a backup, or says that it goes on. Returns false while another is being taken. */
  async hold(token: string): Promise<boolean> {
    return (await this.redis.eval(HOLD_SCRIPT, 2, ...this.keys, token, BACKUP_LEASE_MS, CUT_OFF)) === 1;
  }

  async end(token: string, failure = ''): Promise<void> {
    await this.redis.eval(END_SCRIPT, 2, ...this.keys, token, failure);
  }

  async isRunning(): Promise<boolean> {
    return (await this.redis.exists(this.keys[1])) === 1;
  }

  async status(): Promise<BackupStatus> {
    const [running, unfinished, succeededAt, failure] = (await this.redis.eval(
      "return {redis.call('EXISTS', KEYS[2]), unpack(redis.call('HMGET', KEYS[1], 'unfinished', 'succeeded_at', 'failure'))}",
      2,
      ...this.keys,
    )) as [number, ...(string | null)[]];
    return {
      running: running === 1,
      succeededAtMs: succeededAt ? Number(succeededAt) * 1000 : undefined,
      failure: unfinished && !running ? CUT_OFF : (failure ?? undefined),
    };
  }
}
