import { messageOf, oneLine, Problem } from '@convoke/contracts';
import * as oidc from 'openid-client';
import type { Checks } from './attempts';
import type { Claims } from './claims';
import { isSafeAddress, type SsoSettings } from './settings';

/** Of each request. */
const TIMEOUT_S = 5;
/** Asked for if the issuer lists them. */
const CLAIM_SCOPES = ['roles', 'teams', 'groups'];

function refuseUnsafe(address: URL): URL {
  if (!isSafeAddress(address)) throw new Error(`it names ${address.origin}, which is plain HTTP`);
  return address;
}

const guardedFetch: oidc.CustomFetch = async (url, options) => fetch(refuseUnsafe(new URL(url)), options);

const isClientRefused = (error: unknown) =>
  error instanceof oidc.WWWAuthenticateChallengeError ||
  (error instanceof oidc.ResponseBodyError && error.error === 'invalid_client');

function causeOf(error: unknown): string {
  const { cause } = error as { cause?: Partial<Error> };
  return cause?.stack ? causeOf(cause) : messageOf(error).replace(/\.$/, '');
}

/** What the issuer says to Convoke alone is not passed on, but for the code of an error. */
function explained(error: unknown): Problem {
  if (error instanceof oidc.AuthorizationResponseError) {
    const said = oneLine(error.error_description ?? error.error, 200).replace(/\.$/, '');
    return new Problem('unauthenticated', `Your identity provider did not sign you in: ${said}.`);
  }
  if (isClientRefused(error))
    return new Problem(
      'unavailable',
      'The identity provider does not accept Convoke. An administrator must check CONVOKE_OIDC_CLIENT_ID and CONVOKE_OIDC_CLIENT_SECRET.',
    );
  const cause = error instanceof oidc.ResponseBodyError ? oneLine(error.error, 40) : causeOf(error);
  return new Problem(
    'unauthenticated',
    `The identity provider's answer could not be used: ${cause}. Sign in again.`,
  );
}

/** Speaks OpenID Connect. This file is loaded at the first sign-in. */
export class Issuer {
  private discovering: Promise<oidc.ServerMetadata> | undefined;

  constructor(private readonly settings: SsoSettings) {}

  async authorizationUrl({ state, nonce, codeVerifier, redirectUri }: Checks): Promise<string> {
    const server = await this.discover();
    const offered = server.scopes_supported;
    const scopes = this.settings.scopes ?? [
      ...['profile', 'email'].filter((scope) => offered?.includes(scope) ?? true),
      ...CLAIM_SCOPES.filter((scope) => offered?.includes(scope)),
    ];
    return oidc.buildAuthorizationUrl(this.client(server), {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...scopes])].join(' '),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(codeVerifier),
      code_challenge_method: 'S256',
    }).href;
  }

  /** The claims of the ID token, and those of userinfo that it lacks. */
  async claimsOf(query: string, checks: Checks): Promise<Claims & { sub: string }> {
    const server = await this.discover();
    try {
      const tokens = await this.exchange(server, query, checks);
      const claims = tokens.claims() as oidc.IDToken;
      if (!server.userinfo_endpoint) return claims;
      // To go on without it would take away a role that only userinfo gives.
      const more = await oidc
        .fetchUserInfo(this.client(server), tokens.access_token, claims.sub)
        .catch((error: unknown) => {
          throw new Error(`its userinfo failed (${causeOf(error)})`);
        });
      // An address and the word that it is verified must come from one place.
      const { email, email_verified } = claims.email === undefined ? more : claims;
      return {
        ...more,
        ...claims,
        email,
        email_verified: email_verified ?? (email === more.email && more.email_verified),
      };
    } catch (error) {
      throw explained(error);
    }
  }

  /** An issuer holds a client to one way of sending its secret, and does not say which. */
  private async exchange(server: oidc.ServerMetadata, query: string, checks: Checks) {
    const grant = (send: typeof oidc.ClientSecretPost) =>
      oidc.authorizationCodeGrant(this.client(server, send), new URL(`${checks.redirectUri}?${query}`), {
        expectedState: checks.state,
        expectedNonce: checks.nonce,
        pkceCodeVerifier: checks.codeVerifier,
        idTokenExpected: true,
      });
    const offered = server.token_endpoint_auth_methods_supported;
    if (offered?.includes('client_secret_basic') === false) return grant(oidc.ClientSecretPost);
    return grant(oidc.ClientSecretBasic).catch((error: unknown) => {
      if (!isClientRefused(error)) throw error;
      return grant(oidc.ClientSecretPost);
    });
  }

  private client(server: oidc.ServerMetadata, send = oidc.ClientSecretBasic): oidc.Configuration {
    const { clientId, clientSecret } = this.settings;
    const client = new oidc.Configuration(server, clientId, undefined, send(clientSecret));
    client.timeout = TIMEOUT_S;
    client[oidc.customFetch] = guardedFetch;
    for (const option of this.options()) option(client);
    return client;
  }

  private options() {
    const isPlain = new URL(this.settings.issuer).protocol === 'http:';
    return [oidc.enableNonRepudiationChecks, ...(isPlain ? [oidc.allowInsecureRequests] : [])];
  }

  /** Asked anew for each step, so that nobody is sent to an issuer that is down. Steps at one time share the answer. */
  private discover(): Promise<oidc.ServerMetadata> {
    const { issuer, clientId } = this.settings;
    const options = { timeout: TIMEOUT_S, execute: this.options(), [oidc.customFetch]: guardedFetch };
    const ask = async () => {
      try {
        const server = (
          await oidc.discovery(new URL(issuer), clientId, {}, undefined, options)
        ).serverMetadata();
        if (!server.authorization_endpoint) throw new Error('it names no page to sign in at');
        refuseUnsafe(new URL(server.authorization_endpoint));
        return server;
      } catch (error) {
        throw new Problem(
          'unavailable',
          `The identity provider at ${new URL(issuer).host} cannot be used: ${causeOf(error)}. Try again later, or sign in with a token.`,
        );
      } finally {
        this.discovering = undefined;
      }
    };
    return (this.discovering ??= ask());
  }
}
