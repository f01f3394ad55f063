import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureProgram, freePort, hasExited, REDIS, tieToThisProcess } from '@convoke/host';
import { execa } from 'execa';
import { Redis } from 'ioredis';
import { until } from '../until';

/** What the servers of one group share: a password, and a certificate from a CA that nobody else trusts. */
export interface Site {
  folder: string;
  password: string;
  ca: string;
  cert: string;
  key: string;
}

export const CERTIFIED_NAME = 'redis.test';

export async function newSite(folder: string): Promise<Site> {
  mkdirSync(folder, { recursive: true });
  const issue = (name: string, ...more: string[]) =>
    execa(
      'openssl',
      [
        ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
        ...['-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', `${name}.pem`, ...more],
      ],
      { cwd: folder },
    );
  await issue('ca');
  const names = `subjectAltName=IP:127.0.0.1,DNS:${CERTIFIED_NAME}`;
  await issue('node', '-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', names);
  return {
    folder,
    password: randomBytes(16).toString('hex'),
    ca: join(folder, 'ca.pem'),
    cert: join(folder, 'node.pem'),
    key: join(folder, 'node.key'),
  };
}

/** One server on loopback that speaks only TLS. It can be killed, and started again from its files. */
export class RedisNode {
  private child?: ChildProcess;

  private constructor(
    private readonly site: Site,
    readonly port: number,
    private readonly flags: string[],
  ) {}

  static async start(site: Site, config: string[], flags: string[] = []): Promise<RedisNode> {
    const node = new RedisNode(site, await freePort(), flags);
    const lines = [
      'bind 127.0.0.1',
      'port 0',
      `tls-port ${node.port}`,
      `tls-ca-cert-file "${site.ca}"`,
      `tls-cert-file "${site.cert}"`,
      `tls-key-file "${site.key}"`,
      'tls-auth-clients optional',
      'tls-replication yes',
      `requirepass ${site.password}`,
      'logfile log',
      ...config,
    ];
    mkdirSync(node.folder);
    writeFileSync(join(node.folder, 'config'), lines.join('\n'));
    await node.revive();
    return node;
  }

  /** One that holds data, and loses nothing that it has acknowledged. */
  static durable(site: Site, config: string[] = []): Promise<RedisNode> {
    const keeping = ['appendonly yes', 'appendfsync always', 'save ""', 'repl-diskless-sync-delay 0'];
    return RedisNode.start(site, [...keeping, `masterauth ${site.password}`, ...config]);
  }

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  get isAlive(): boolean {
    return this.child !== undefined && !hasExited(this.child);
  }

  private get folder(): string {
    return join(this.site.folder, String(this.port));
  }

  /** Sends one command on a connection of its own. */
  async call<T = string>(command: string, ...args: (string | number)[]): Promise<T> {
    const { password, ca, cert, key } = this.site;
    const tls = { ca: readFileSync(ca), cert: readFileSync(cert), key: readFileSync(key) };
    const redis = new Redis(this.port, '127.0.0.1', { password, tls, protocol: 2, retryStrategy: null });
    try {
      return (await redis.on('error', () => {}).call(command, ...args)) as T;
    } finally {
      redis.disconnect();
    }
  }

  async says(field: string): Promise<boolean> {
    return (await this.call('INFO')).includes(field);
  }

  async revive(...flags: string[]): Promise<void> {
    const binary = await ensureProgram(REDIS, process.env, () => {});
    const options = { cwd: this.folder, detached: true, env: { LC_ALL: 'C' }, stdio: 'ignore' } as const;
    this.child = spawn(binary, ['config', ...this.flags, ...flags], options);
    tieToThisProcess(this.child, 'KILL');
    await until(`Redis answers at ${this.address}`, () => {
      if (!this.isAlive)
        throw new Error(`Redis did not start: ${readFileSync(join(this.folder, 'log'), 'utf8')}`);
      return this.call('PING').catch(() => false);
    });
  }

  /** Stops it without closing its connections, as when its machine vanishes. */
  freeze(): void {
    this.child?.kill('SIGSTOP');
  }

  async kill(): Promise<void> {
    if (this.child?.kill('SIGKILL')) await once(this.child, 'exit');
  }
}

/** Servers that are reached by one `REDIS_URL`. */
export interface RedisGroup {
  url: string;
  site: Site;
  /** Those that hold data. */
  nodes: RedisNode[];
  stop(): Promise<unknown>;
}

export const urlOf = (site: Site, scheme: string, nodes: RedisNode[], path = ''): string =>
  `${scheme}://:${site.password}@${nodes.map(({ address }) => address).join(',')}${path}?tls_ca=${encodeURIComponent(site.ca)}`;

export const times = <T>(count: number, make: () => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, make));
