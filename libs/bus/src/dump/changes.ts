import { ReplyError, type Redis } from 'ioredis';

/** Learns from Redis which keys under a prefix are changed, by anyone. */
export class Changes {
  private changed = new Set<string>();
  private flushed = false;

  private constructor(private readonly listener: Redis) {
    listener.on('messageBuffer', (_, keys: unknown) => {
      if (keys) for (const key of keys as Buffer[]) this.changed.add(key.toString());
      else this.flushed = true;
    });
  }

  /** It lasts as long as both connections. Returns nothing if this Redis does not allow it. */
  static async track(reader: Redis, listener: Redis, prefix: string): Promise<Changes | undefined> {
    const changes = new Changes(listener);
    try {
      const id = await listener.client('ID');
      await listener.subscribe('__redis__:invalidate');
      await reader.call('CLIENT', 'TRACKING', 'on', 'REDIRECT', id, 'BCAST', 'PREFIX', prefix);
      return changes;
    } catch (error) {
      if (error instanceof ReplyError) return undefined;
      throw error;
    }
  }

  /** The keys that have changed since the last call, up to now. */
  async take(): Promise<string[]> {
    // Redis sends what has changed at the end of a turn of its loop, which may follow the answer to the first.
    await this.listener.ping();
    await this.listener.ping();
    if (this.flushed) throw new Error('Redis was emptied meanwhile');
    const { changed } = this;
    this.changed = new Set();
    return [...changed];
  }
}
