import { once } from 'node:events';
import { ensureProgram, freePort, REDIS, startRedis, type RedisServer } from '@convoke/host';
import { tempFolder } from '../environment';

export interface OwnRedis extends RedisServer {
  /** Kills it with no time to save, and starts it again from its files, at the same address. */
  crashAndRestart(): Promise<void>;
}

/** A Redis whose settings and statistics no other suite shares. The caller stops it. */
export async function startOwnRedis(password = 'secret'): Promise<OwnRedis> {
  const binary = await ensureProgram(REDIS, process.env, () => {});
  const options = { binary, folder: tempFolder(), port: await freePort(), password };
  const redis: OwnRedis = {
    ...(await startRedis(options)),
    async crashAndRestart() {
      redis.child.kill('SIGKILL');
      await once(redis.child, 'exit');
      Object.assign(redis, await startRedis(options));
    },
  };
  return redis;
}
