import { ensureProgram, freePort, REDIS, startRedis } from '@convoke/host';
import { tempFolder } from '@convoke/testing';
import { atEnd } from './clean-up';

/** A Redis for this test alone, whose settings and statistics no other test shares. */
export async function ownRedis() {
  const binary = await ensureProgram(REDIS, process.env, () => {});
  const redis = await startRedis({
    binary,
    folder: tempFolder(),
    port: await freePort(),
    password: 'secret',
  });
  atEnd(() => redis.stop());
  return redis;
}
