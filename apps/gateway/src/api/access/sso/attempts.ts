import { createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { Problem, SSO_CALLBACK_PATH } from '@convoke/contracts';

const ATTEMPT_MS = 15 * 60_000;

/** What ties the issuer's answer to one sign-in. */
export interface Checks {
  state: string;
  nonce: string;
  codeVerifier: string;
  redirectUri: string;
}

/**
 * An attempt is a secret that only the browser which began it keeps. Its checks are derived from it, so any gateway
 * can finish it, and a stranger who begins many stores nothing.
 */
export class Attempts {
  private readonly key: Buffer;

  constructor(secretKey: string) {
    this.key = Buffer.from(hkdfSync('sha256', secretKey, '', 'convoke single sign-on', 32));
  }

  begin(origin: string, now = Date.now()): { attempt: string; checks: Checks } {
    const attempt = [now + ATTEMPT_MS, randomBytes(32).toString('base64url'), origin].join(' ');
    return { attempt, checks: this.checksOf(attempt) };
  }

  /** An attempt that was altered has another state. */
  resume(attempt: string, state: string | null): Checks {
    const checks = this.checksOf(attempt);
    if (state !== checks.state)
      throw new Problem('unauthenticated', 'This sign-in was not begun in this browser. Sign in again.');
    if (!(Number.parseInt(attempt) > Date.now()))
      throw new Problem('unauthenticated', 'This sign-in took over 15 minutes. Sign in again.');
    return checks;
  }

  private checksOf(attempt: string): Checks {
    const derive = (use: string) =>
      createHmac('sha256', this.key).update(`${use} ${attempt}`).digest('base64url');
    return {
      state: derive('state'),
      nonce: derive('nonce'),
      codeVerifier: derive('verifier'),
      redirectUri: attempt.split(' ')[2] + SSO_CALLBACK_PATH,
    };
  }
}
