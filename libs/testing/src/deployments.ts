import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from './redis/cluster';
import { startSentinels } from './redis/sentinels';
import { startTestRedis, startTestS3, type Server } from './servers';

const FAIL_OVER_EVERY_MS = 20_000;

/** The other ways in which the end-to-end suites can be run. `stop` rejects if the run has proved nothing. */
export const DEPLOYMENTS: Record<string, (folder: string) => Promise<Server>> = {
  async cluster(folder) {
    const cluster = await startCluster(join(folder, 'cluster'));
    return { env: { TEST_REDIS_URL: cluster.url }, stop: () => cluster.stop() };
  },

  /** The primary is killed again and again, whatever the tests are doing. */
  async sentinel(folder) {
    const group = await startSentinels(join(folder, 'sentinels'));
    const steady = await startTestRedis(folder, false);
    const stopping = new AbortController();
    const rest = () => sleep(FAIL_OVER_EVERY_MS, true, { signal: stopping.signal }).catch(() => false);
    const failovers = (async () => {
      let count = 0;
      for (; await rest(); count++) {
        await group.failOver();
        await group.heal();
      }
      return count;
    })();
    failovers.catch(() => {});
    return {
      env: { TEST_REDIS_URL: group.url, TEST_STEADY_REDIS_URL: steady.env.TEST_REDIS_URL as string },
      async stop() {
        stopping.abort();
        const count = await failovers.finally(() => Promise.all([group.stop(), steady.stop()]));
        if (count === 0) throw new Error('The tests were over before the first failover.');
        console.log(`The primary was killed and replaced ${count} times.`);
      },
    };
  },

  async isolated(folder) {
    const servers = [await startTestRedis(folder, false), await startTestS3(folder, false)] as const;
    return {
      env: { ...servers[0].env, ...servers[1].env, TEST_ISOLATED: '1' },
      stop: () => Promise.all(servers.map((server) => server.stop())),
    };
  },
};
