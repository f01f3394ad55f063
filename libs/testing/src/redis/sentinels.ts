import { until } from '../until';
import { newSite, RedisNode, times, urlOf, type RedisGroup } from './node';

const NAME = 'convoke';
const SENTINELS = 3;

export interface Sentinels extends RedisGroup {
  sentinels: RedisNode[];
  roles(): { primary: RedisNode; replica: RedisNode };
  /** Kills the primary, unless it is to be lost some other way, and waits until the Sentinels have replaced it. */
  failOver(lose?: (primary: RedisNode) => unknown): Promise<void>;
  /** Keeps all later writes from the replica, and returns a failover that loses them. */
  holdReplica(): Promise<() => Promise<void>>;
  /** Brings the old primary back as the replica. */
  heal(): Promise<void>;
}

/** A primary, its replica and three Sentinels. */
export async function startSentinels(folder: string): Promise<Sentinels> {
  const site = await newSite(folder);
  let primary = await RedisNode.durable(site);
  let replica = await RedisNode.durable(site, [`replicaof 127.0.0.1 ${primary.port}`]);
  await until('the replica has caught up', () => replica.says('master_link_status:up'));
  const config = [
    `sentinel monitor ${NAME} 127.0.0.1 ${primary.port} 2`,
    `sentinel auth-pass ${NAME} ${site.password}`,
    `sentinel down-after-milliseconds ${NAME} 2000`,
    `sentinel failover-timeout ${NAME} 3000`,
  ];
  const sentinels = await times(SENTINELS, () => RedisNode.start(site, config, ['--sentinel']));

  const allSay = async (words: () => string) => {
    for (const sentinel of sentinels) await until(`a Sentinel says ${words()}`, () => sentinel.says(words()));
  };
  await allSay(() => `status=ok,address=${primary.address},slaves=1,sentinels=${SENTINELS}`);

  const failOver: Sentinels['failOver'] = async (lose = (node) => node.kill()) => {
    await lose(primary);
    [primary, replica] = [replica, primary];
    await allSay(() => `status=ok,address=${primary.address},`);
  };

  return {
    url: urlOf(site, 'rediss+sentinel', sentinels, `/${NAME}`),
    site,
    nodes: [primary, replica],
    sentinels,
    roles: () => ({ primary, replica }),
    failOver,
    async holdReplica() {
      // A replica takes no write while it is paused, and forgets those that wait once its link is cut.
      await replica.call('CLIENT', 'PAUSE', 60_000, 'WRITE');
      const release = async () => {
        await replica.call('CLIENT', 'KILL', 'TYPE', 'master');
        return replica.call('CLIENT', 'UNPAUSE');
      };
      return () =>
        failOver(async () => {
          await primary.kill();
          // A promotion closes every connection, and on a busy machine it can come this soon.
          await until('the replica takes writes again', () => release().catch(() => false));
        });
    },
    async heal() {
      await replica.kill();
      await replica.revive('--replicaof', '127.0.0.1', String(primary.port));
      await until('the replica has caught up', () => replica.says('master_link_status:up'));
    },
    stop: () => Promise.all([...sentinels, primary, replica].map((node) => node.kill())),
  };
}
