import { randomBytes } from 'node:crypto';
import { Bus } from '@convoke/bus';
import { Problem, type SessionView } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { announceChange } from '../live/announce';
import { browserName } from './browser-name';
import { LastUse } from './last-use';

export const CODE_MS = 15 * 60_000;
const LINK_MS = 86_400_000;
export const SESSION_MS = 30 * 86_400_000;
/** For one token, one person's links, or their single sign-on. Beyond it, the one that was seen longest ago ends. */
const MAX_SESSIONS = 100;
export const SESSION_PREFIX = 'cvs_';
const CODE_PREFIX = 'cvc_';

type Details = Omit<SessionView, 'id' | 'human' | 'current'>;

/** It has the form of a token's hash, and no token has it. */
export const newCredential = (): string => randomBytes(32).toString('hex');
const newSecret = (prefix: string) => prefix + randomBytes(24).toString('base64url');
const iso = (ms: number) => new Date(ms).toISOString();

/**
 * A link that signs in can end up in a log or a browser's history, so it holds a code that works once, and not a token.
 * A code, and the session that it opens, each stand for a credential, such as the hash of the token that asked, and are
 * worth nothing once that is revoked. A session's id is its hash, and each credential has a list of its sessions.
 */
@Injectable()
export class Sessions {
  private readonly lastUse = new LastUse();

  constructor(private readonly bus: Bus) {}

  async issueCode(credential: string, ms = CODE_MS): Promise<string> {
    const code = newSecret(CODE_PREFIX);
    await this.bus.redis.set(this.keyOf(sha256(code)), credential, 'PX', ms);
    return code;
  }

  /** A code to send to someone else. It lasts longer, and replaces one that they have not used. */
  async issueLink(credential: string): Promise<{ code: string; expires_at: string }> {
    const { redis, keys } = this.bus;
    const code = await this.issueCode(credential, LINK_MS);
    const earlier = await redis.set(keys.records(`link-${credential}`), sha256(code), 'PX', LINK_MS, 'GET');
    if (earlier) await redis.del(this.keyOf(earlier));
    return { code, expires_at: iso(Date.now() + LINK_MS) };
  }

  /** Uses a code up, and returns its credential. */
  async redeem(code: string): Promise<string> {
    const credential =
      code.startsWith(CODE_PREFIX) && (await this.bus.redis.getdel(this.keyOf(sha256(code))));
    if (!credential)
      throw new Problem(
        'unauthenticated',
        'This link is used up or has expired. Ask an administrator for a new one, or run `convoke dashboard`.',
      );
    return credential;
  }

  async open(credential: string, method: Details['method'], userAgent?: string, ms = SESSION_MS) {
    const [session, now] = [newSecret(SESSION_PREFIX), Date.now()];
    const id = sha256(session);
    await this.bus.redis.set(this.keyOf(id), credential, 'PX', ms);
    await this.write(credential, id, {
      method,
      browser: browserName(userAgent),
      created_at: iso(now),
      last_seen_at: iso(now),
      expires_at: iso(now + ms),
    });
    for (const surplus of (await this.of(credential)).slice(MAX_SESSIONS)) await this.end(surplus.id);
    return session;
  }

  /** Returns its credential, unless it has ended. */
  async use(session: string): Promise<string | undefined> {
    const id = sha256(session);
    const credential = await this.credentialOf(id);
    if (credential) await this.lastUse.note(id, () => this.enlist(credential, id, iso(Date.now())));
    return credential;
  }

  async credentialOf(id: string): Promise<string | undefined> {
    return (await this.bus.redis.get(this.keyOf(id))) ?? undefined;
  }

  /** Every gateway hears of it, and closes what the session has open. */
  async end(id: string): Promise<void> {
    if (await this.bus.redis.del(this.keyOf(id))) await announceChange(this.bus);
  }

  /** A credential's sessions, the last seen first. Those that have ended are taken off its list. */
  async of(credential: string): Promise<(Details & { id: string })[]> {
    const { redis } = this.bus;
    const listed = Object.entries(await redis.hgetall(this.listOf(credential)));
    const open = listed.map(async ([id, json]) => {
      if (await redis.exists(this.keyOf(id))) return { ...(JSON.parse(json) as Details), id };
      await redis.hdel(this.listOf(credential), id);
      return [];
    });
    return (await Promise.all(open)).flat().sort(byLastSeen);
  }

  /** Puts a session on its list. One that an earlier release opened is on none, and tells only its age. */
  async enlist(credential: string, id: string, seenAt?: string): Promise<void> {
    const { redis } = this.bus;
    const json = await redis.hget(this.listOf(credential), id);
    if (json) {
      if (seenAt)
        await this.write(credential, id, { ...(JSON.parse(json) as Details), last_seen_at: seenAt });
      return;
    }
    const expires = Date.now() + (await redis.pttl(this.keyOf(id)));
    const known: Details = {
      method: null,
      browser: null,
      created_at: iso(expires - SESSION_MS),
      last_seen_at: seenAt ?? null,
      expires_at: iso(expires),
    };
    const list = this.listOf(credential);
    await redis.multi().hsetnx(list, id, JSON.stringify(known)).pexpire(list, SESSION_MS).exec();
  }

  keyOf(id: string): string {
    return this.bus.keys.records(`session-${id}`);
  }

  private async write(credential: string, id: string, details: Details): Promise<void> {
    const list = this.listOf(credential);
    await this.bus.redis.multi().hset(list, id, JSON.stringify(details)).pexpire(list, SESSION_MS).exec();
  }

  private listOf(credential: string): string {
    return this.bus.keys.records(`sessions-of-${credential}`);
  }
}

export const byLastSeen = (a: Details, b: Details): number =>
  (b.last_seen_at ?? b.created_at).localeCompare(a.last_seen_at ?? a.created_at);
