import * as z from 'zod';

/** What a sandbox reaches: everything, nothing, or the listed hosts. */
export type Network = boolean | string[];

/** One entry of a list of hosts. */
export interface HostRule {
  /** In lower case and ASCII, with no brackets. `*` stands for every host. */
  host: string;
  /** Undefined for every port. */
  port: number | undefined;
  /** It was written `*.host`. */
  isWildcard: boolean;
}

export interface Endpoint {
  host: string;
  port: number;
}

const HOST_AND_PORT = /^(\*|(\*\.)?[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*\.?|\[[\da-f:.]+\])(:\d{1,5})?$/iu;
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };

/** One spelling for each name and address: `0x7f.1` is `127.0.0.1`. Empty for what is neither. */
export function canonicalHost(written: string): string {
  const url = `http://${written.includes(':') && !written.startsWith('[') ? `[${written}]` : written}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '').replace(/\.$/, '') : '';
}

export const endpointOf = (url: URL): Endpoint => ({
  host: canonicalHost(url.hostname),
  port: url.port ? Number(url.port) : (DEFAULT_PORTS[url.protocol] ?? 0),
});

export const formatEndpoint = ({ host, port }: Endpoint): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

export function parseHostRule(written: string): HostRule {
  const authority = written.replace(/^\w+:\/\//, '').replace(/\/.*$/, '');
  const bare = authority.replace(/^\*?\./, '');
  const [, host = bare, port] = /^\[(.*)\](?::(\d+))?$/.exec(bare) ?? /^([^:]*):(\d+)$/.exec(bare) ?? [];
  return {
    host: host === '*' ? host : canonicalHost(host),
    port: port === undefined ? undefined : Number(port),
    isWildcard: bare !== authority,
  };
}

/** For a list in which `example.org` and `*.example.org` each stand for both. */
export const withSubdomains = (rules: HostRule[]): HostRule[] =>
  rules.flatMap((rule) => [false, true].map((isWildcard) => ({ ...rule, isWildcard })));

/** Whether the rules name this very host, cover it by a wildcard, or leave it out. */
export function matchHost(rules: HostRule[], { host, port }: Endpoint): 'exact' | 'wildcard' | undefined {
  const forPort = rules.filter((rule) => rule.port === undefined || rule.port === port);
  if (forPort.some((rule) => !rule.isWildcard && rule.host === host)) return 'exact';
  return forPort.some((rule) => rule.host === '*' || (rule.isWildcard && host.endsWith(`.${rule.host}`)))
    ? 'wildcard'
    : undefined;
}

function isHostRule(written: string): boolean {
  const { host, port = 1 } = parseHostRule(written);
  return HOST_AND_PORT.test(written) && host !== '' && port >= 1 && port <= 65_535;
}

function faultIn(written: string): string | undefined {
  // An address parser would take 8080 for 0.0.31.144.
  if (/^:?\d+$/.test(written)) return 'is a port alone; write it after its host, as in example.org:8080';
  if (isHostRule(written)) return undefined;
  if (/^[\da-f:.[\]]+\/\d+$/i.test(written)) return 'is a range, and a list takes none; list each address';
  if (isHostRule(`[${written}]`))
    return 'is an IPv6 address, which needs brackets and quotes, as in "[::1]:8080"';
  return 'must be a host with no scheme or path, such as example.org or "*.example.org:8443"';
}

export const hostSchema = z
  .string()
  .trim()
  .max(300)
  .superRefine((written, context) => {
    const message = faultIn(written);
    if (message) context.addIssue({ code: 'custom', message });
  });

export const networkGrantSchema = z
  .union([z.boolean(), z.literal('ask'), z.array(hostSchema).max(1000)])
  .default(false);
export type NetworkGrant = z.infer<typeof networkGrantSchema>;

/** Whether commands reach anything outside their sandbox without asking a human. */
export const reachesNetwork = (grant: NetworkGrant): boolean =>
  grant === true || (Array.isArray(grant) && grant.length > 0);

/** All that any of these grants gives without asking a human. */
export function networkOf(...grants: NetworkGrant[]): Network {
  const hosts = [...new Set(grants.flatMap((grant) => (Array.isArray(grant) ? grant : [])))];
  return grants.includes(true) || (hosts.length > 0 && hosts);
}

/** The part of `wanted` that `held` covers. Whoever holds a list cannot pass on `ask`, which opens every host. */
export function networkWithin(wanted: NetworkGrant, held: NetworkGrant): NetworkGrant {
  if (held === true || wanted === false) return wanted;
  if (!Array.isArray(held)) return held && (wanted === 'ask' || reachesNetwork(wanted)) && held;
  if (!Array.isArray(wanted)) return wanted === true && networkOf(held);
  const coveredBy = (list: string[]) => (entry: string) =>
    list.some((other) => covers(parseHostRule(other), parseHostRule(entry)));
  return networkOf(wanted.filter(coveredBy(held)), held.filter(coveredBy(wanted)));
}

/** A wildcard does not cover an exact host, which may be at a private address. */
function covers(wide: HostRule, narrow: HostRule): boolean {
  if (wide.port !== undefined && wide.port !== narrow.port) return false;
  if (wide.host === narrow.host) return wide.isWildcard === narrow.isWildcard;
  return (
    narrow.isWildcard && (wide.host === '*' || (wide.isWildcard && narrow.host.endsWith(`.${wide.host}`)))
  );
}
