import type { AddressInfo, Server } from 'node:net';
import { networkInterfaces } from 'node:os';
import { formatEndpoint, Problem } from '@convoke/contracts';

export interface ListenAddress {
  host: string;
  port: number;
}

/** `HOST:PORT`, `[::1]:PORT`, or `:PORT` for loopback. */
export function parseListen(address: string): ListenAddress {
  const [, ipv6, host = ipv6, port] =
    /^(?:(?:\[([^\]]+)\]|([\w.-]*)):)?(\d{1,5})$/.exec(address.trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new Problem(
      'invalid',
      `Cannot listen on "${address}". Write HOST:PORT, such as 127.0.0.1:18790, or :PORT for loopback.`,
    );
  }
  return { host: host || '127.0.0.1', port: Number(port) };
}

/** Each `host:port` at which a server answers. */
export function addressesOf(server: Server): string[] {
  const { address, port } = server.address() as AddressInfo;
  const isEverywhere = address === '0.0.0.0' || address === '::';
  const all = Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));
  return (isEverywhere ? all : [address]).map((host) => formatEndpoint({ host, port }));
}

/** Where this machine reaches what listens at an address. */
export function urlOf({ host, port }: ListenAddress): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
