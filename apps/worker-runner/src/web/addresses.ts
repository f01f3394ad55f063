import { domainToASCII } from 'node:url';
import { listOf, Problem } from '@convoke/contracts';
import ipaddr from 'ipaddr.js';

const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, '').replace(/\.$/, '');

/** Loopback, private, link-local, reserved and translated addresses are all not public. */
export const isPublic = (address: string): boolean =>
  ipaddr.isValid(address) && ipaddr.process(address).range() === 'unicast';

function entryOf(written: string): { host: string; port: string } {
  const bare = written
    .replace(/^\w+:\/\//, '')
    .replace(/\/.*$/, '')
    .replace(/^\*?\./, '');
  const [, host = bare, port = ''] = /^\[(.*)\](?::(\d+))?$/.exec(bare) ?? /^([^:]*):(\d+)$/.exec(bare) ?? [];
  return {
    host: (host === '*' || host.includes(':') ? host.toLowerCase() : domainToASCII(host)).replace(/\.$/, ''),
    port,
  };
}

/** Throws unless a page may be fetched. Returns whether it is listed exactly, and so may be at a private address. */
export function admit(url: URL, allowed: string[]): { mayBePrivate: boolean } {
  if (url.protocol !== 'http:' && url.protocol !== 'https:')
    throw new Problem('invalid', 'Only http and https addresses can be fetched.');
  const host = hostOf(url);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const entries = allowed.map(entryOf).filter((entry) => !entry.port || entry.port === port);
  const mayBePrivate = entries.some((entry) => entry.host === host);
  if (
    allowed.length > 0 &&
    !mayBePrivate &&
    !entries.some((entry) => entry.host === '*' || host.endsWith(`.${entry.host}`))
  )
    throw new Problem(
      'forbidden',
      `${url.host} is not among this team's web.allowed_domains: ${listOf(allowed, 20)}.`,
    );
  // No name is looked up for an address that is written out, so it is judged here.
  if (!mayBePrivate && ipaddr.isValid(host) && !isPublic(host)) throw privateAddress(url.host);
  return { mayBePrivate };
}

export const privateAddress = (host: string): Problem =>
  new Problem(
    'forbidden',
    `${host} is a private address. It is fetched only if the team lists it under web.allowed_domains.`,
  );
