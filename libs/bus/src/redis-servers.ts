import type { Endpoint } from '@convoke/contracts';
import { Redis, type Cluster } from 'ioredis';
import { parseRedisUrl, type RedisAddress } from './redis-url';

const ANSWER_MS = 1000;

/** Every server of this Redis that can be told: those in its URL, and the nodes, replicas and Sentinels behind them. */
export async function redisServers(url: string, redis: Redis): Promise<Endpoint[]> {
  const address = parseRedisUrl(url);
  if (address.kind === 'cluster') {
    const nodes = (redis as unknown as Cluster).nodes('all').map(({ options }) => options as Endpoint);
    // Only this list has the ports on which nodes talk to each other. A user may lack the right to it.
    const table = await redis.cluster('NODES').then(String, () => '');
    const listed = [...table.matchAll(/^\w+ (\S+):(\d+)@(\d+)/gm)].flatMap(([, host = '', ...ports]) =>
      ports.map((port) => ({ host, port: Number(port) })),
    );
    return [...address.hosts, ...nodes, ...listed].map(({ host, port }) => ({ host, port }));
  }
  const { remoteAddress: host, remotePort: port } = redis.stream;
  const inUse = host && port ? [{ host, port }] : [];
  if (address.kind === 'single') return [...('host' in address.at ? [address.at] : []), ...inUse];
  const known = await Promise.any(address.hosts.map((each) => askSentinel(each, address))).catch(() => []);
  return [...address.hosts, ...inUse, ...known];
}

async function askSentinel(
  at: Endpoint,
  { name, login, server }: Extract<RedisAddress, { kind: 'sentinel' }>,
): Promise<Endpoint[]> {
  const sentinel = new Redis({
    ...at,
    ...login,
    tls: server.tls,
    family: server.family,
    protocol: 2,
    enableReadyCheck: false,
    retryStrategy: null,
    connectTimeout: ANSWER_MS,
    commandTimeout: ANSWER_MS,
  }).on('error', () => {});
  try {
    const [primary, ...others] = await Promise.all(
      ['MASTER', 'REPLICAS', 'SENTINELS'].map((what) => sentinel.call('SENTINEL', what, name)),
    );
    return ([primary, ...others.flat()] as string[][]).map((fields) => {
      const valueOf = (field: string) => fields[fields.indexOf(field) + 1] ?? '';
      return { host: valueOf('ip'), port: Number(valueOf('port')) };
    });
  } finally {
    sentinel.disconnect();
  }
}
