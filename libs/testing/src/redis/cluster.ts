import { freePort } from '@convoke/host';
import { until } from '../until';
import { newSite, RedisNode, times, urlOf, type RedisGroup } from './node';

const PRIMARIES = 3;
const SLOTS = 16_384;

/** Three primaries, which come first in `nodes`. With `replicated`, a replica of each follows them. */
export async function startCluster(folder: string, { replicated = false } = {}): Promise<RedisGroup> {
  const site = await newSite(folder);
  const members = await times(replicated ? 2 * PRIMARIES : PRIMARIES, async () => {
    const busPort = await freePort();
    const node = await RedisNode.durable(site, [
      'cluster-enabled yes',
      'tls-cluster yes',
      `cluster-port ${busPort}`,
      `cluster-node-timeout ${replicated ? 2000 : 15_000}`,
    ]);
    return { node, busPort };
  });
  const nodes = members.map(({ node }) => node);
  const primaries = nodes.slice(0, PRIMARIES);
  const edge = (index: number) => Math.round((index * SLOTS) / PRIMARIES);
  for (const [index, primary] of primaries.entries()) {
    await primary.call('CLUSTER', 'ADDSLOTSRANGE', edge(index), edge(index + 1) - 1);
    await primary.call('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
  }
  for (const [index, node] of nodes.entries())
    for (const other of members.slice(index + 1))
      await node.call('CLUSTER', 'MEET', '127.0.0.1', other.node.port, other.busPort);
  for (const [index, replica] of nodes.slice(PRIMARIES).entries()) {
    const id = await (primaries[index] as RedisNode).call('CLUSTER', 'MYID');
    await until('it knows its primary', () => replica.call('CLUSTER', 'REPLICATE', id).catch(() => false));
    await until('it has caught up', () => replica.says('master_link_status:up'));
  }
  for (const node of nodes)
    await until('the Cluster has formed', async () => {
      const replicas = (await node.call('CLUSTER', 'NODES')).match(/\bslave\b/g)?.length ?? 0;
      const isOk = (await node.call('CLUSTER', 'INFO')).includes('cluster_state:ok');
      return isOk && replicas === nodes.length - PRIMARIES;
    });
  return {
    url: urlOf(site, 'rediss+cluster', primaries),
    site,
    nodes,
    stop: () => Promise.all(nodes.map((node) => node.kill())),
  };
}
