import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';

/** Far more than are deleted between two looks of a reader. */
const MAX_DELETIONS = 100_000;
const LOOK_EVERY_MS = 5000;

/** A space that was deleted. */
export interface Deletion {
  /** Where to go on reading after it. */
  cursor: string;
  space: string;
  atMs: number;
}

/** The latest deletions, for those who keep copies of what was deleted: runners' caches, and Redis's own log. */
export class Deletions {
  private readonly key: string;

  constructor(
    private readonly redis: Redis,
    prefix: string,
  ) {
    this.key = `${prefix}:{p0}:deletions`;
  }

  async record(space: string): Promise<void> {
    await this.redis.xadd(this.key, 'MAXLEN', '~', MAX_DELETIONS, '*', 'space', space);
  }

  async after(cursor: string): Promise<Deletion[]> {
    const entries = await this.redis.xrange(this.key, `(${cursor}`, '+');
    return entries.map(([id, [, space = '']]) => ({ cursor: id, space, atMs: Number.parseInt(id) }));
  }

  /**
   * Hands over all that are listed, and then each new one, as a map from space to time. What fails is handed over
   * again. Returns the function that stops this, after a last look.
   */
  watch(erase: (deleted: Map<string, number>) => unknown): () => Promise<void> {
    const stopping = new AbortController();
    let cursor = '0';
    const look = async () => {
      const found = this.redis.status === 'ready' ? await this.after(cursor) : [];
      if (found.length > 0) await erase(new Map(found.map(({ space, atMs }) => [space, atMs])));
      cursor = found.at(-1)?.cursor ?? cursor;
    };
    const watching = (async () => {
      while (!stopping.signal.aborted) {
        await sleep(LOOK_EVERY_MS, undefined, { signal: stopping.signal }).catch(() => {});
        await look().catch(() => {});
      }
    })();
    return () => {
      stopping.abort();
      return Promise.race([watching, sleep(LOOK_EVERY_MS, undefined, { ref: false })]);
    };
  }
}
