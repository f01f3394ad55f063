import { LRUCache } from 'lru-cache';

const EVERY_MS = 60_000;
const MAX_REMEMBERED = 10_000;

/** Has a use written down once a minute at most, so that a request seldom pays for it. */
export class LastUse {
  private readonly noted = new LRUCache<string, true>({ max: MAX_REMEMBERED, ttl: EVERY_MS });

  async note(id: string, write: () => Promise<unknown>): Promise<void> {
    if (this.noted.has(id)) return;
    this.noted.set(id, true);
    // A Redis that is full still lets people in, who are needed to make room.
    await write().catch(() => {});
  }
}
