import { until } from '../until';
import { newSite, RedisNode, times, urlOf, type RedisGroup } from './node';

const NAME = 'convoke';
const SENTINELS = 3;

export interface Sentinels extends RedisGroup {
  sentinels: RedisNode[];
  roles(): { primary: RedisNode; replica: RedisNode };
  /** Kills the primary, unless it is to be lost some other way, and waits until the Sentinels have replaced it. */
  failOver(lose?: (primary: RedisNode) => unknown): Promise<void>;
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

  return {
    url: urlOf(site, 'rediss+sentinel', sentinels, `/${NAME}`),
    site,
    nodes: [primary, replica],
    sentinels,
    roles: () => ({ primary, replica }),
    async failOver(lose = (node) => node.kill()) {
      await lose(primary);
      [primary, replica] = [replica, primary];
      await allSay(() => `status=ok,address=${primary.address},`);
    },
    async heal() {
      await replica.kill();
      await replica.revive('--replicaof', '127.0.0.1', String(primary.port));
      await until('the replica has caught up', () => replica.says('master_link_status:up'));
    },
    stop: () => Promise.all([...sentinels, primary, replica].map((node) => node.kill())),
  };
}
