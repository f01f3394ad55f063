import { unescape } from 'node:querystring';
import {
  endpointOf,
  matchHost,
  parseHostRule,
  withSubdomains,
  type Endpoint,
  type HostRule,
} from '@convoke/contracts';
import { isInRange, isLoopback, withAddresses } from './addresses';

export interface UserProxy extends Endpoint {
  isTls: boolean;
  headers: Record<string, string>;
}

export const basicLogin = ({ username, password }: URL): string =>
  `Basic ${Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64')}`;

/** The proxies that Convoke itself was started with, which a sandbox's own proxy goes on through. */
export class UserProxies {
  private rules: Promise<HostRule[]> | undefined;

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Throws if the one that applies cannot be used, since going round it may be forbidden. */
  for(endpoint: Endpoint, isPlainHttp: boolean): UserProxy | undefined {
    const name = [isPlainHttp ? 'HTTP_PROXY' : 'HTTPS_PROXY', 'ALL_PROXY'].find((each) => this.value(each));
    if (!name || isLoopback(endpoint.host) || this.isExempt(endpoint)) return undefined;
    const url = this.urlIn(name);
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
      throw new Error(`Convoke's ${name} must be an http:// or https:// address`);
    return {
      ...endpointOf(url),
      isTls: url.protocol === 'https:',
      headers: url.username || url.password ? { 'proxy-authorization': basicLogin(url) } : {},
    };
  }

  asRules(): Promise<HostRule[]> {
    const urls = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => this.urlIn(name) ?? []);
    return (this.rules ??= withAddresses(urls.map((url) => ({ ...endpointOf(url), isWildcard: false }))));
  }

  private value(name: string): string {
    return (this.env[name.toLowerCase()] || this.env[name] || '').trim();
  }

  private urlIn(name: string): URL | undefined {
    const written = this.value(name);
    const address = written.includes('://') ? written : `http://${written}`;
    return URL.canParse(address) ? new URL(address) : undefined;
  }

  private isExempt(endpoint: Endpoint): boolean {
    const entries = this.value('NO_PROXY')
      .split(/[\s,]+/)
      .filter(Boolean);
    const rules = entries.filter((entry) => !entry.includes('/')).map(parseHostRule);
    return (
      matchHost(withSubdomains(rules), endpoint) !== undefined ||
      entries.some((entry) => isInRange(endpoint.host, entry))
    );
  }
}
