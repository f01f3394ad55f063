import type { ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { randomId, type Keys } from './keys';
import type { Reader } from './reader';

export const PRESENCE_BEAT_MS = 2000;
const PRESENCE_TTL_MS = 8000;
const ATTACHMENT_TTL_MS = 6000;

/** Which services are alive, and which runs a client is attached to. Both lapse unless they are renewed. */
export class Presence {
  readonly instance = randomId(4);

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly read: Reader,
  ) {}

  async beat(service: ServiceName): Promise<void> {
    const now = await this.read.clock();
    await this.redis
      .pipeline()
      .zadd(this.keys.presence(), now + PRESENCE_TTL_MS, `${service} ${this.instance}`)
      .zremrangebyscore(this.keys.presence(), 0, now)
      .exec();
  }

  async leave(service: ServiceName): Promise<void> {
    await this.redis.zrem(this.keys.presence(), `${service} ${this.instance}`);
  }

  /** One name for each live replica. */
  async alive(): Promise<ServiceName[]> {
    const members = await this.redis.zrangebyscore(this.keys.presence(), await this.read.clock(), '+inf');
    return members.map((member) => member.split(' ')[0] as ServiceName);
  }

  /** To be repeated every `PRESENCE_BEAT_MS`. */
  async attach(run: string): Promise<void> {
    await this.redis.set(this.keys.attached(run), '1', 'PX', ATTACHMENT_TTL_MS);
  }

  async isAttached(run: string): Promise<boolean> {
    return (await this.redis.exists(this.keys.attached(run))) === 1;
  }
}
