import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { messageOf, Problem } from '@convoke/contracts';

const REDIS_PORT = 6379;
const SENTINEL_PORT = 26379;
const MAX_HOSTS = 64;
const URL_PARTS =
  /^(?:redis|valkey)(?<secure>s)?(?:\+(?<kind>cluster|sentinel))?:\/\/(?:(?<login>[^/?#]*)@)?(?<hosts>[^/?#@]+)(?<path>\/[^?#]*)?(?:\?(?<query>[^#]*))?$/i;
const HOST = /^(?:\[(?<v6>[\da-f:.]+)\]|(?<name>[\w.-]+))(?::(?<port>\d{1,5}))?$/i;
const TLS_FILES = ['ca', 'cert', 'key'] as const;
const TLS_OPTIONS = ['tls_ca', 'tls_cert', 'tls_key', 'tls_server_name'];
const SENTINEL_OPTIONS = ['sentinel_username', 'sentinel_password'];

interface Login {
  username?: string;
  password?: string;
}

type Host = { host: string; port: number };

export type RedisAddress = {
  /** For messages. It holds no credential. */
  label: string;
  server: Login & { db?: number; family?: number; tls?: ConnectionOptions };
} & (
  | { kind: 'single'; at: Host | { path: string } }
  | { kind: 'cluster'; hosts: Host[] }
  | { kind: 'sentinel'; hosts: Host[]; name: string; login: Login }
);

/** No message quotes the URL, since any part of a wrong one may be a piece of its password. */
const wrong = (what: string) => new Problem('invalid', `REDIS_URL ${what}. docs/redis.md has its forms.`);

export function parseRedisUrl(given: string): RedisAddress {
  const url = given.trim();
  if (url.startsWith('/')) return { kind: 'single', label: url, at: { path: url }, server: {} };
  const parts = URL_PARTS.exec(url)?.groups;
  if (!parts?.hosts)
    throw wrong(
      'must look like redis://:password@host:6379, with rediss for TLS, +cluster or +sentinel after either, and / ? # % in a password as %2F %3F %23 %25',
    );
  const kind = parts.kind?.toLowerCase() ?? 'single';
  const hosts = hostsIn(parts.hosts, kind === 'sentinel' ? SENTINEL_PORT : REDIS_PORT);
  const label = parts.hosts;
  const options = optionsIn(parts.query ?? '', [
    'family',
    ...(parts.secure ? TLS_OPTIONS : []),
    ...(kind === 'sentinel' ? SENTINEL_OPTIONS : []),
  ]);
  if (!/^[046]$/.test(options.family ?? '0')) throw wrong('takes 0, 4 or 6 for family');

  const path = (parts.path ?? '').split('/').filter(Boolean).map(decoded);
  const name = kind === 'sentinel' ? path.shift() : undefined;
  const db = path.join('/') || '0';
  if (!/^\d{1,5}$/.test(db)) throw wrong("may end only in a database's number");
  const [username, ...password] = (parts.login ?? '').split(':').map(decoded);
  const login = { username: username || undefined, password: password.join(':') || undefined };
  const server = {
    ...login,
    db: Number(db),
    family: Number(options.family ?? 0),
    tls: parts.secure ? tlsOf(options, kind === 'single' ? hosts[0] : undefined) : undefined,
  };

  if (kind === 'cluster') {
    if (server.db !== 0) throw wrong('can name only database 0 of a Cluster');
    return { kind, label, hosts, server };
  }
  if (kind === 'sentinel') {
    if (!name) throw wrong("must end in the primary's name, as in redis+sentinel://one,two,three/mymaster");
    const { sentinel_username: username, sentinel_password: password } = options;
    const own = username !== undefined || password !== undefined;
    return {
      kind,
      label: `${label}/${name}`,
      hosts,
      name,
      server,
      login: own ? { username, password } : login,
    };
  }
  if (hosts.length > 1) throw wrong('has several hosts, so it needs redis+cluster:// or redis+sentinel://');
  return { kind: 'single', label, at: hosts[0] as Host, server };
}

/** A stray % stands for itself, and so does +, which generated passwords are full of. */
const decoded = (text: string): string => unescape(text);

function hostsIn(list: string, defaultPort: number): Host[] {
  const entries = list.split(',');
  if (entries.length > MAX_HOSTS) throw wrong(`has more than ${MAX_HOSTS} hosts`);
  return entries.map((entry) => {
    const { v6, name, port = defaultPort } = HOST.exec(entry.trim())?.groups ?? {};
    const host = v6 ?? name;
    if (!host || Number(port) < 1 || Number(port) > 65_535)
      throw wrong(
        'has a host that is not name:port, or a password with / or ? that is not written %2F or %3F',
      );
    return { host, port: Number(port) };
  });
}

/** A misspelt option is an error, since it could leave a connection less safe than was meant. */
function optionsIn(query: string, known: string[]): Record<string, string | undefined> {
  const pairs = query.split('&').filter(Boolean);
  return Object.fromEntries(
    pairs.map((pair) => {
      const [written = '', ...value] = pair.split('=');
      const name = written.toLowerCase();
      if (TLS_OPTIONS.includes(name) && !known.includes(name))
        throw wrong(`has ${name}, so it must begin with rediss`);
      if (!known.includes(name)) throw wrong(`has an unknown option. This form takes ${known.join(', ')}`);
      return [name, decoded(value.join('='))];
    }),
  );
}

function tlsOf(options: Record<string, string | undefined>, only: Host | undefined): ConnectionOptions {
  const files: { ca?: string; cert?: string; key?: string } = {};
  for (const part of TLS_FILES) {
    const file = options[`tls_${part}`];
    if (file !== undefined) files[part] = pemIn(file, `tls_${part}`);
  }
  if (Boolean(files.cert) !== Boolean(files.key)) throw wrong('needs tls_cert and tls_key together');
  // Node sends no name unless it is told to, and hosted services route by it.
  const servername = options.tls_server_name || (only && !isIP(only.host) ? only.host : undefined);
  try {
    return { secureContext: createSecureContext(files), servername };
  } catch (error) {
    throw wrong(`names TLS files that cannot be used (${messageOf(error)})`);
  }
}

function pemIn(file: string, option: string): string {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw wrong(`names a ${option} file that cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  if (!text.includes('-----BEGIN ')) throw wrong(`names a ${option} file that is not PEM`);
  return text.replace(/^\uFEFF/, '');
}
