import { Problem } from '@convoke/contracts';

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

/** Where this machine reaches what listens at an address. */
export function urlOf({ host, port }: ListenAddress): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
