import { Bus } from '@convoke/bus';
import { messageOf, Problem, SYSTEM, type SsoLink } from '@convoke/contracts';
import { readDefinitions } from '@convoke/domain/definitions';
import { Log, Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { Sessions } from '../sessions';
import { admit } from './admission';
import { Attempts } from './attempts';
import { rightsIn } from './claims';
import type { Issuer } from './issuer';
import { readSsoSettings, type SsoSettings } from './settings';

const REFUSALS = {
  no_role:
    'Your identity provider knows you, but you have no access to Convoke. Ask an administrator for a role.',
  removed: 'You have no access to Convoke, because an administrator has removed you.',
  revoked: 'You have no access to Convoke, because an administrator has revoked it.',
};

/** With or without a closing slash, it is the same issuer. */
const nameOf = ({ issuer }: SsoSettings) => new URL(issuer).href.replace(/\/$/, '');

@Injectable()
export class SingleSignOn {
  readonly settings: SsoSettings | undefined;
  private readonly attempts: Attempts;
  private issuer: Promise<Issuer> | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly sessions: Sessions,
    private readonly log: Log,
    { env, values }: Settings,
  ) {
    this.settings = readSsoSettings(env);
    this.attempts = new Attempts(values.CONVOKE_SECRET_KEY);
  }

  /** The browser keeps the `attempt`, and knows the answer to it by the `state`. */
  async begin(origin: string) {
    const { attempt, checks } = this.attempts.begin(origin);
    const authorization_url = await this.ask((issuer) => issuer.authorizationUrl(checks));
    return { authorization_url, attempt, state: checks.state };
  }

  /** Returns a session. */
  async finish(attempt: string, query: string, userAgent?: string): Promise<string> {
    const settings = this.required();
    const checks = this.attempts.resume(attempt, new URLSearchParams(query).get('state'));
    const claims = await this.ask((issuer) => issuer.claimsOf(query, checks));
    const arrival = {
      issuer: nameOf(settings),
      subject: claims.sub,
      claims,
      rights: rightsIn(claims, settings),
    };
    const { applied } = await readDefinitions(this.bus);
    const outcome = await this.bus.transact(SYSTEM, (change) => admit(change, arrival, applied));
    if ('credential' in outcome)
      return this.sessions.open(outcome.credential, 'sso', userAgent, settings.sessionMs);
    this.log.info(
      { subject: claims.sub, reason: outcome.refused, claims: Object.keys(claims) },
      'Turned a single sign-on away',
    );
    throw new Problem('forbidden', REFUSALS[outcome.refused]);
  }

  linkTo(link: Omit<SsoLink, 'issuer'>): SsoLink {
    return { issuer: nameOf(this.required('sso.subject')), ...link };
  }

  private required(field?: string): SsoSettings {
    if (this.settings) return this.settings;
    throw new Problem('conflict', 'Single sign-on is not set up. It takes CONVOKE_OIDC_ISSUER.', { field });
  }

  private async ask<T>(question: (issuer: Issuer) => Promise<T>): Promise<T> {
    const settings = this.required();
    this.issuer ??= import('./issuer').then(({ Issuer }) => new Issuer(settings));
    return question(await this.issuer).catch((error: unknown) => {
      this.log.warn({ cause: messageOf(error) }, 'A single sign-on failed');
      throw error;
    });
  }
}
