import type { ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import { randomId, type Keys } from './keys';
import type { Reader } from './reader';

export const PRESENCE_BEAT_MS = 3000;
export const PRESENCE_TTL_MS = 10_000;
export const ATTACHMENT_BEAT_MS = 2000;
const ATTACHMENT_TTL_MS = 6000;

const BEAT = `
local now = redis.call('TIME')[1] * 1000
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)`;

/** Which services are alive, and which runs a client is attached to. Both lapse unless they are renewed. */
export class Presence {
  readonly instance = randomId(4);
  /** Where this service listens, each as `host:port`. To be set before its first beat. */
  listensAt: string[] = [];

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly read: Reader,
    private readonly onAttach: (run: string) => void,
  ) {}

  async beat(service: ServiceName): Promise<void> {
    await this.redis.eval(BEAT, 1, this.keys.presence(), this.memberFor(service), PRESENCE_TTL_MS);
  }

  async leave(service: ServiceName): Promise<void> {
    await this.redis.zrem(this.keys.presence(), this.memberFor(service));
  }

  /** One name for each live replica. */
  async alive(): Promise<ServiceName[]> {
    const members = await this.redis.zrangebyscore(this.keys.presence(), await this.read.clock(), '+inf');
    return members.map((member) => member.split(' ')[0] as ServiceName);
  }

  /** Where all the replicas listen. */
  async addresses(): Promise<string[]> {
    const members = await this.redis.zrangebyscore(this.keys.presence(), '-inf', '+inf');
    return members.flatMap((member) => member.split(' ').slice(2));
  }

  /** To be repeated every `ATTACHMENT_BEAT_MS`. */
  async attach(run: string): Promise<void> {
    this.onAttach(run);
    await this.redis.set(this.keys.attached(run), '1', 'PX', ATTACHMENT_TTL_MS);
  }

  async isAttached(run: string): Promise<boolean> {
    return (await this.redis.exists(this.keys.attached(run))) === 1;
  }

  private memberFor(service: ServiceName): string {
    return [service, this.instance, ...this.listensAt].join(' ');
  }
}
