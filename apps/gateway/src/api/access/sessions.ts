import { randomBytes } from 'node:crypto';
import { Bus } from '@convoke/bus';
import { Problem, SYSTEM } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';

const CODE_MS = 15 * 60_000;
const SESSION_MS = 30 * 86_400_000;
export const SESSION_PREFIX = 'cvs_';

/**
 * A link that signs in can end up in a log or a browser's history, so it holds a code that works once, and not a token.
 * A code, and the session that it opens, each stand for the hash of the token that asked, and are worth nothing once that is revoked.
 */
@Injectable()
export class Sessions {
  constructor(private readonly bus: Bus) {}

  issueCode(tokenHash: string): Promise<string> {
    return this.keep('cvc_', tokenHash, CODE_MS);
  }

  async open(code: string): Promise<string> {
    const tokenHash = code.startsWith('cvc_') && (await this.bus.redis.getdel(this.keyOf(code)));
    if (!tokenHash)
      throw new Problem(
        'unauthenticated',
        'This link is used up or over 15 minutes old. `convoke dashboard` prints a new one.',
      );
    return this.keep(SESSION_PREFIX, tokenHash, SESSION_MS);
  }

  /** Every gateway hears of it, and closes what the session has open. */
  async close(session: string): Promise<void> {
    const { redis, keys } = this.bus;
    if (await redis.del(this.keyOf(session))) await redis.publish(keys.changedChannel(SYSTEM), '');
  }

  async tokenHashOf(session: string): Promise<string | undefined> {
    return (await this.bus.redis.get(this.keyOf(session))) ?? undefined;
  }

  private async keep(prefix: string, tokenHash: string, ms: number): Promise<string> {
    const secret = prefix + randomBytes(24).toString('base64url');
    await this.bus.redis.set(this.keyOf(secret), tokenHash, 'PX', ms);
    return secret;
  }

  private keyOf(secret: string): string {
    return this.bus.keys.records(`session-${sha256(secret)}`);
  }
}
