import type { Redis } from 'ioredis';

/** A sighting that is not renewed is forgotten after this long. */
const KEPT_MS = 24 * 3_600_000;

/** KEYS the hash   ARGV id, JSON, ms to keep */
const NOTE_SCRIPT = `
local time = redis.call('TIME')
redis.call('HSET', KEYS[1], ARGV[1], string.format('%d %s', time[1] * 1000 + math.floor(time[2] / 1000), ARGV[2]))
redis.call('PEXPIRE', KEYS[1], ARGV[3])`;

export type Sighting<T> = T & { id: string; atMs: number };

/**
 * How each thing of one kind was last seen, and when by Redis's clock. Nothing is decided from it, so it needs no
 * commit. It lies outside the partitions, so no backup holds it.
 */
export class Sightings<T extends object> {
  private readonly key: string;

  constructor(
    private readonly redis: Redis,
    prefix: string,
    kind: string,
  ) {
    this.key = `${prefix}:{health}:${kind}`;
  }

  async note(id: string, seen: T): Promise<void> {
    await this.redis.eval(NOTE_SCRIPT, 1, this.key, id, JSON.stringify(seen), KEPT_MS);
  }

  /** It also drops those that are too old. */
  async all(nowMs: number): Promise<Sighting<T>[]> {
    const all = Object.entries(await this.redis.hgetall(this.key)).map(([id, stored]) => ({
      ...(JSON.parse(stored.slice(stored.indexOf(' '))) as T),
      id,
      atMs: Number.parseInt(stored),
    }));
    const isOld = ({ atMs }: Sighting<T>) => nowMs - atMs > KEPT_MS;
    const old = all.filter(isOld).map(({ id }) => id);
    if (old.length > 0) await this.redis.hdel(this.key, ...old);
    return all.filter((each) => !isOld(each));
  }

  /** Whether it was still there. */
  async forget(id: string): Promise<boolean> {
    return (await this.redis.hdel(this.key, id)) === 1;
  }
}
