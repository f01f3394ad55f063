import { ensureProgram, freePort, REDIS, startRedis, type RedisServer } from '@convoke/host';
import { tempFolder } from '../environment';

/** A Redis whose settings and statistics no other suite shares. The caller stops it. */
export async function startOwnRedis(password = 'secret'): Promise<RedisServer> {
  const binary = await ensureProgram(REDIS, process.env, () => {});
  return startRedis({ binary, folder: tempFolder(), port: await freePort(), password });
}
