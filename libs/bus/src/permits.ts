import type { Redis } from 'ioredis';
import type { Keys } from './keys';

/**
 * Token buckets that refill evenly over a minute, and a time before which nobody may call.
 *
 * KEYS   the limit's hash
 * ARGV   pause in ms (0 to ask for a permit), then (bucket, amount, allowance a minute)...
 * result 0 if granted, else the milliseconds to wait; nothing is taken unless all is granted
 */
const PERMIT_SCRIPT = `#!lua
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local pause = tonumber(ARGV[1])
local wait = math.max(0, tonumber(redis.call('HGET', KEYS[1], 'paused_to') or 0) - now)
if pause > wait then
  redis.call('HSET', KEYS[1], 'paused_to', string.format('%.0f', now + pause))
  redis.call('PEXPIRE', KEYS[1], pause + 60000)
end

-- A bucket is stored as the time at which it will be full again.
local full_at = {}
for i = 2, #ARGV, 3 do
  local cost_ms = 60000 * math.min(1, ARGV[i + 1] / ARGV[i + 2])
  full_at[ARGV[i]] = math.max(now, tonumber(redis.call('HGET', KEYS[1], ARGV[i]) or 0)) + cost_ms
  wait = math.max(wait, full_at[ARGV[i]] - 60000 - now)
end
if wait > 0 then return math.ceil(wait) end
for bucket, at in pairs(full_at) do
  redis.call('HSET', KEYS[1], bucket, string.format('%.3f', at))
  redis.call('PEXPIRE', KEYS[1], 60000)
end
return 0
`;

/** With no bucket to take from, another replica's pause is noticed this much later at most. */
const TRUST_MS = 50;

export interface Demand {
  bucket: string;
  amount: number;
  perMinute: number;
}

type Scripted = Redis & { convokePermit(key: string, ...args: (string | number)[]): Promise<number> };

/** Rate limits that all replicas share. A permit covers one call and is never held. */
export class Permits {
  private readonly redis: Scripted;
  /** When each limit was last seen not to be paused. */
  private readonly openAt = new Map<string, number>();

  constructor(
    redis: Redis,
    private readonly keys: Keys,
  ) {
    redis.defineCommand('convokePermit', { lua: PERMIT_SCRIPT, numberOfKeys: 1 });
    this.redis = redis as Scripted;
  }

  /** Returns 0 if the permit is granted, else the milliseconds to wait before asking again. */
  async take(name: string, demands: Demand[]): Promise<number> {
    const askedAt = Date.now();
    if (demands.length === 0 && askedAt - (this.openAt.get(name) ?? 0) < TRUST_MS) return 0;
    const args = demands.flatMap(({ bucket, amount, perMinute }) => [bucket, amount, perMinute]);
    const waitMs = await this.redis.convokePermit(this.keys.permits(name), 0, ...args);
    if (waitMs === 0) this.openAt.set(name, askedAt);
    return waitMs;
  }

  /** Refuses every permit for a while, as a server's `Retry-After` asks. */
  async pause(name: string, ms: number): Promise<void> {
    await this.redis.convokePermit(this.keys.permits(name), Math.ceil(ms));
    this.openAt.delete(name);
  }

  async unpause(name: string): Promise<void> {
    await this.redis.hdel(this.keys.permits(name), 'paused_to');
  }
}
