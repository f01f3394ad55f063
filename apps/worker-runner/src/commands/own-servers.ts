import { setTimeout as sleep } from 'node:timers/promises';
import { Bus, redisServers } from '@convoke/bus';
import { endpointOf, formatEndpoint, parseHostRule, type HostRule } from '@convoke/contracts';
import { withAddresses } from '@convoke/network';
import { Settings } from '@convoke/platform';
import { s3AddressOf } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';

const SERVICES_TTL_MS = 250;
const STORES_TTL_MS = 5000;
const PATIENCE_MS = 1000;
/** A server that is no longer named may only have missed a heartbeat, or its name a look-up. */
const REMEMBER_MS = 10 * 60_000;

/** Knows where Convoke's own Redis, blob store and services are, which no sandbox may reach. */
@Injectable()
export class OwnServers {
  private isKnown = false;
  private readonly seen = new Map<string, { rule: HostRule; atMs: number }>();
  private readonly looks = new LRUCache<'services' | 'stores', true>({
    max: 2,
    ttl: STORES_TTL_MS,
    fetchMethod: async (kind) => {
      for (const rule of await (kind === 'services' ? this.services() : this.stores()))
        this.seen.set(JSON.stringify(rule), { rule, atMs: Date.now() });
      return true as const;
    },
  });

  constructor(
    private readonly bus: Bus,
    private readonly settings: Settings,
  ) {}

  /** While Redis is away, commands go on with what was last known. With nothing known, this throws. */
  async list(): Promise<HostRule[]> {
    if (!this.isKnown) await this.look();
    else if (this.bus.redis.status === 'ready')
      await Promise.race([this.look().catch(() => {}), sleep(PATIENCE_MS, null, { ref: false })]);
    return [...this.seen.values()].map(({ rule }) => rule);
  }

  private async look(): Promise<void> {
    const { seen, looks } = this;
    await Promise.all([looks.fetch('services', { ttl: SERVICES_TTL_MS }), looks.fetch('stores')]);
    this.isKnown = true;
    for (const [key, { atMs }] of seen) if (Date.now() - atMs > REMEMBER_MS) seen.delete(key);
  }

  private async services(): Promise<HostRule[]> {
    return (await this.bus.presence.addresses()).map(parseHostRule);
  }

  private async stores(): Promise<HostRule[]> {
    const { values, blobStore } = this.settings;
    const { bucket } = blobStore.s3 ?? {};
    const { endpoint, region } = blobStore.s3 ? s3AddressOf(blobStore.s3) : {};
    const store = endpoint && formatEndpoint(endpointOf(new URL(endpoint)));
    const hosts = [
      ...(await redisServers(values.REDIS_URL, this.bus.redis)).map(formatEndpoint),
      ...(store ? [store, `*.${store}`] : []),
      ...values.CONVOKE_SANDBOX_DENY,
    ];
    // All buckets at AWS share their addresses, so there only this one's names can be told apart.
    const atAws = bucket && !endpoint ? ['s3', `s3.${region}`, `s3.dualstack.${region}`] : [];
    return [
      ...(await withAddresses(hosts.map(parseHostRule))),
      ...atAws.map((host) => parseHostRule(`${bucket}.${host}.amazonaws.com`)),
    ];
  }
}
