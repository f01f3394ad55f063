import { once } from 'node:events';
import { join } from 'node:path';
import { ensureProgram, freePort, REDIS, startRedis } from '@convoke/host';
import { randomId } from '@convoke/bus';
import { startProxy } from './proxy';

export type Stores = Awaited<ReturnType<typeof openStores>>;

/** A Redis of the test's own, set as `convoke serve` sets it, and the given S3, each behind a network that can fail. */
export async function openStores(folder: string, s3: Record<string, string>) {
  const options = {
    binary: await ensureProgram(REDIS, process.env, console.error),
    folder: join(folder, 'redis'),
    port: await freePort(),
    password: randomId(16),
  };
  let redis = await startRedis(options);
  const redisNetwork = await startProxy(redis.url);
  const s3Network = await startProxy(s3.S3_ENDPOINT ?? '');
  return {
    redisNetwork,
    s3Network,
    env: { ...s3, REDIS_URL: redisNetwork.url, S3_ENDPOINT: s3Network.url },
    direct: { ...s3, REDIS_URL: redis.url },
    async killRedis() {
      redis.child.kill('SIGKILL');
      await once(redis.child, 'exit');
    },
    startRedis: async () => void (redis = await startRedis(options)),
    stop: () => Promise.all([redisNetwork.stop(), s3Network.stop(), redis.stop()]),
  };
}
