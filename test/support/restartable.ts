import { startOwnRedis, type Script } from '@convoke/testing';
import { atEnd } from './clean-up';
import { Stack } from './stack';

/** A stack on a Redis of its own, so that a test can restart that too. */
export async function restartableStack(team: { name: string }, script: Script) {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  const stack = await Stack.start(team, script, { env: { REDIS_URL: redis.url } });
  async function restartEverything(): Promise<void> {
    await stack.stop();
    await redis.crashAndRestart();
    await stack.restart();
  }
  return { stack, restartEverything };
}
