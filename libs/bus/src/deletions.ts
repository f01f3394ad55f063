import type { Redis } from 'ioredis';

/** Far more than are deleted between two looks of a reader. */
const MAX_DELETIONS = 100_000;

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
}
