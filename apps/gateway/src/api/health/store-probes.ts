import { Bus, primariesOf } from '@convoke/bus';
import { Problem } from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import { Injectable, type NestMiddleware } from '@nestjs/common';
import { Probe } from './probe';

/** Each try is a write, which a bucket charges for. */
const WRITE_EVERY_MS = 5000;

@Injectable()
export class StoreProbes {
  readonly redis: Probe;
  readonly redisWrites: Probe;
  readonly files: Probe;

  constructor({ redis, keys }: Bus, { blobs }: Workspaces) {
    this.redis = new Probe(() =>
      Promise.all([redis, ...(redis.isCluster ? primariesOf(redis) : [])].map((each) => each.ping())),
    );
    this.redisWrites = new Probe(() => redis.set(`${keys.prefix}:{health}:probe`, '', 'PX', WRITE_EVERY_MS));
    this.files = new Probe(() => blobs.check(), WRITE_EVERY_MS);
  }
}

/** Checking a token needs Redis, and would wait a minute for it. So this comes first, and tells no more than `/readyz`. */
@Injectable()
export class RedisFirst implements NestMiddleware {
  constructor(private readonly probes: StoreProbes) {}

  async use(_request: unknown, _response: unknown, next: () => void): Promise<void> {
    if (!(await this.probes.redis.find()).fault) return next();
    throw new Problem(
      'unavailable',
      'Redis does not answer. Runs wait, and go on when it is back. Check that it is running, and that the gateway can reach it.',
    );
  }
}
