import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SSO_CALLBACK_PATH } from '@convoke/contracts';
import Provider from 'oidc-provider';
import { atEnd } from './clean-up';
import type { Client } from './client';

export const CLIENT_SECRET = 'the-client-secret-of-this-test';

const FORM = `<!doctype html><html lang="en"><title>Issuer</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form></html>`;
const DAY_S = 86_400;

const newKey = () => ({
  ...generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' }),
  kid: 'key',
});

/** `oidc-provider` on loopback, with a form that takes any account. An empty one is a refusal. */
export async function startIssuer() {
  let handle: (request: IncomingMessage, response: ServerResponse) => unknown = (_, reply) => reply.destroy();
  const server = createServer((request, response) => void handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => (server.closeAllConnections(), server.close()));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const issuer = {
    url,
    env: {
      CONVOKE_OIDC_ISSUER: url,
      CONVOKE_OIDC_CLIENT_ID: 'convoke',
      CONVOKE_OIDC_CLIENT_SECRET: CLIENT_SECRET,
    },
    /** The claims of each subject. They come from userinfo. */
    accounts: {} as Record<string, object>,
    /** Answers a request in the provider's place, if it returns true. */
    intercept: undefined as ((request: IncomingMessage, response: ServerResponse) => boolean) | undefined,

    /** It is down until the dashboards' addresses are registered. */
    register(...origins: string[]): void {
      const provider = new Provider(url, {
        clients: [
          {
            client_id: 'convoke',
            client_secret: CLIENT_SECRET,
            redirect_uris: origins.map((origin) => origin + SSO_CALLBACK_PATH),
          },
        ],
        claims: {
          profile: ['name', 'preferred_username'],
          email: ['email', 'email_verified'],
          roles: ['roles'],
          teams: ['teams'],
          groups: ['groups'],
        },
        jwks: { keys: [newKey()] },
        cookies: { keys: ['the-cookie-key-of-this-test'] },
        pkce: { required: () => true },
        ttl: { AccessToken: DAY_S, Grant: DAY_S, IdToken: DAY_S, Interaction: DAY_S, Session: DAY_S },
        features: { devInteractions: { enabled: false } },
        findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...issuer.accounts[sub], sub }) }),
      });
      const callback = provider.callback();
      handle = (request, response) =>
        issuer.intercept?.(request, response) ||
        (request.url?.startsWith('/interaction/')
          ? interact(provider, request, response)
          : callback(request, response));
    },

    /** Does a browser's part at the issuer, and returns the query with which it is sent back. */
    async answer(authorizationUrl: string, account: string): Promise<string> {
      const cookies = new Map<string, string>();
      let address = new URL(authorizationUrl);
      while (address.origin === url) {
        const response = await fetch(address, {
          redirect: 'manual',
          headers: { Cookie: [...cookies.values()].join('; ') },
          ...(address.pathname.startsWith('/interaction/') && {
            method: 'POST',
            body: new URLSearchParams({ account }),
          }),
        });
        for (const [pair = ''] of response.headers.getSetCookie().map((each) => each.split(';')))
          cookies.set(pair.split('=')[0] as string, pair);
        const [next, body] = [response.headers.get('Location'), await response.text()];
        if (!next) throw new Error(`The issuer answered ${response.status}: ${body}`);
        address = new URL(next, address);
      }
      return address.search.slice(1);
    },

    async begin(api: Client, account: string, origin = api.url) {
      const begun = await api
        .as(null)
        .post<{ authorization_url: string; attempt: string }>('/sign-in/sso', { origin });
      return { attempt: begun.attempt, query: await issuer.answer(begun.authorization_url, account) };
    },

    async signIn(api: Client, account: string, claims?: object): Promise<Client> {
      if (claims) issuer.accounts[account] = claims;
      const answer = await issuer.begin(api, account);
      return api.as((await api.as(null).post<{ token: string }>('/sign-in/sso/finish', answer)).token);
    },
  };
  return issuer;
}

async function interact(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  if (request.method === 'GET') return response.setHeader('Content-Type', 'text/html').end(FORM);
  const accountId = new URLSearchParams(await text(request)).get('account');
  if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
  const grant = new provider.Grant({ accountId, clientId: 'convoke' });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope as string);
  return provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}
