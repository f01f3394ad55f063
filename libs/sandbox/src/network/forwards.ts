import { formatEndpoint, type HostRule } from '@convoke/contracts';
import type { Forward } from '../supervisor/protocol';
import { isAddress, isLoopback } from './addresses';
import { loopbackServers } from './host-ports';
import type { NetworkPolicy } from './policy';

/** Nothing in a sandbox has the right to listen on a lower port. */
const FIRST_PORT = 1024;
const MAX_LOOPBACK_FORWARDS = 1000;

/**
 * Each name that is listed with a port gets an address on the sandbox's loopback, so that a program that knows no
 * proxy, such as a database's client, reaches it.
 */
export function namedForwards(rules: HostRule[]): (Forward & { name: string })[] {
  const named = rules.flatMap(({ host, port = 0, isWildcard }) =>
    port < FIRST_PORT || isWildcard || ['*', 'localhost'].includes(host) || isAddress(host)
      ? []
      : { host, port },
  );
  const names = [...new Set(named.map(({ host }) => host))];
  return named.map(({ host, port }) => {
    const index = names.indexOf(host) + 1;
    return { name: host, address: `127.77.${index >> 8}.${index & 255}`, port, to: `${host}:${port}` };
  });
}

export const reachesLoopback = ({ network, rules }: NetworkPolicy): boolean =>
  network === true || rules.some(({ host, isWildcard }) => !isWildcard && isLoopback(host));

/** The servers on the machine's loopback that a sandbox may reach. It finds each at the same address on its own. */
export async function loopbackForwards(policy: NetworkPolicy, maxAgeMs: number): Promise<Forward[]> {
  const [servers, isDenied] = await Promise.all([loopbackServers(maxAgeMs), policy.denials()]);
  const listed = policy.rules.filter(({ host, isWildcard }) => !isWildcard && isLoopback(host));
  return servers
    .flatMap(({ host: address, port }) => {
      const leadsThere = ({ host }: HostRule) =>
        isAddress(host) ? host === address : ['127.0.0.1', '::1'].includes(address);
      const host =
        policy.network === true
          ? address
          : listed.find((rule) => (rule.port ?? port) === port && leadsThere(rule))?.host;
      if (!host || port < FIRST_PORT || isDenied({ host, port }, [])) return [];
      return { address, port, to: formatEndpoint({ host, port }) };
    })
    .slice(0, MAX_LOOPBACK_FORWARDS);
}
