import type { Server } from 'node:http';
import type { Network } from '@convoke/contracts';
import { packagePath } from '@convoke/host';
import type { Exits } from '../exits';
import { PROXY_PORT } from '../inside/through-proxy';
import type { Plan } from '../isolation/isolation';
import type { Forward } from '../supervisor/protocol';
import { NODE_PRELOAD, proxyEnv, withProxyFiles } from './client-settings';
import { createCredentialProxy, type Credential } from './credential-proxy';
import type { OnRefusal } from './failures';
import { loopbackForwards, namedForwards, reachesLoopback } from './forwards';
import { HttpClient } from './http-client';
import { NetworkPolicy, type Denied } from './policy';
import { createProxy } from './proxy';
import { UserProxies } from './user-proxies';

/** The ports are fixed, since what `setup` installs may hold these addresses. */
const FIRST_CREDENTIAL_PORT = PROXY_PORT + 1;
const MAX_REFUSALS_AT_ONCE = 10;

export interface EgressOptions {
  network: Network;
  credentials: Credential[];
  denied: Denied;
  /** Convoke's own, for its proxies. */
  env: NodeJS.ProcessEnv;
  onRefusal: OnRefusal;
}

/** The network of one sandbox, which has nothing but its own loopback: a proxy there, served from outside. */
export class Egress {
  readonly exits: Exits = {};
  private readonly policy: NetworkPolicy;
  private readonly client: HttpClient;
  private readonly addresses: Record<string, string> = {};
  private readonly refusals = new Set<string>();

  constructor(options: EgressOptions) {
    this.policy = new NetworkPolicy(options.network, options.denied, new UserProxies(options.env));
    this.client = new HttpClient(this.policy);
    const onRefusal: OnRefusal = (refusal) => {
      if (this.refusals.size < MAX_REFUSALS_AT_ONCE) this.refusals.add(refusal.message);
      options.onRefusal(refusal);
    };
    const serve = (port: number, server: Server) =>
      (this.exits[`network:${port}`] = (socket) => void server.emit('connection', socket));
    if (options.network) serve(PROXY_PORT, createProxy(this.policy, this.client, onRefusal));
    for (const [index, credential] of options.credentials.entries()) {
      const port = FIRST_CREDENTIAL_PORT + index;
      const origin = `http://127.0.0.1:${port}`;
      serve(port, createCredentialProxy(credential, origin, this.client, onRefusal));
      this.addresses[credential.variable] = origin + credential.url.pathname.replace(/^\/$/, '');
    }
  }

  /** Adds the files that lead programs to the proxy. */
  equip<T extends Plan>(plan: T): T {
    if (!this.policy.network) return plan;
    const hosts = namedForwards(this.policy.rules).map(({ address, name }) => `${address} ${name}\n`);
    return {
      ...plan,
      machine: { ...plan.machine, files: withProxyFiles(plan.machine.files, hosts) },
      mounts: [...plan.mounts, { path: packagePath('dist/node-preload.cjs'), at: NODE_PRELOAD }],
    };
  }

  /** The variables to set over a command's others. */
  envOver(env: Record<string, string>): Record<string, string> {
    return { ...(this.policy.network && proxyEnv(env)), ...this.addresses };
  }

  /** The ports in the sandbox that should now lead through the proxy. */
  async forwards(maxAgeMs: number): Promise<Forward[]> {
    const { policy } = this;
    const local = reachesLoopback(policy) ? await loopbackForwards(policy, maxAgeMs) : [];
    return [...namedForwards(policy.rules), ...local];
  }

  /** A line for each host that was refused since the last call. */
  takeRefusals(): string[] {
    const lines = [...this.refusals].map((message) => `Network: ${message}`);
    this.refusals.clear();
    return lines;
  }

  close(): void {
    this.client.close();
  }
}
