import { timingSafeEqual } from 'node:crypto';
import { Bus, type Change } from '@convoke/bus';
import {
  ADMIN,
  oneLine,
  Problem,
  SYSTEM,
  type Human,
  type HumanView,
  type Principal,
  type SsoLink,
} from '@convoke/contracts';
import { audit, humanNamed, humans, principalOf, type HumanRecord } from '@convoke/domain/access';
import { refuseStale } from '@convoke/domain/definitions';
import { Settings } from '@convoke/platform';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { withRevocation } from './early-revocations';
import {
  addHuman,
  changedHuman,
  credentials,
  editHuman,
  etagOfHuman,
  forgetHuman,
  identities,
  noSuchHuman,
  replaceHuman,
  requireHuman,
  viewOfHuman,
  type HumanEdits,
} from './human-records';
import { newCredential, SESSION_PREFIX, Sessions } from './sessions';
import { forgetTurnedAway, keepOut } from './sso/turned-away';
import { newToken, Tokens } from './tokens';

export const ON_BEHALF_HEADER = 'x-goclaw-user-id';

export const bearerIn = (authorization: string | undefined): string =>
  /^Bearer +(.+)$/i.exec(authorization ?? '')?.[1]?.trim() ?? '';

/** Who may use Convoke, and as whom. */
@Injectable()
export class Humans {
  /** The hash of the administrator's token. */
  readonly adminCredential: string;

  constructor(
    private readonly bus: Bus,
    private readonly sessions: Sessions,
    private readonly tokens: Tokens,
    settings: Settings,
  ) {
    const token = settings.values.CONVOKE_TOKEN?.trim();
    if (!token)
      throw new Problem(
        'invalid',
        "CONVOKE_TOKEN is not set. Set it to a long random string: it is the administrator's token.",
      );
    this.adminCredential = sha256(token);
  }

  /** A program that holds the administrator's token can name the `user` that it acts for, whose conversations are then kept apart. */
  async authenticate(authorization: string | undefined, user?: string): Promise<Principal> {
    const token = bearerIn(authorization);
    if (!token)
      throw new Problem(
        'unauthenticated',
        "Send `Authorization: Bearer <token>`. The administrator's is CONVOKE_TOKEN, or the file `token` in Convoke's home.",
      );
    const isSession = token.startsWith(SESSION_PREFIX);
    const credential = (isSession && (await this.sessions.use(token))) || sha256(token);
    if (timingSafeEqual(Buffer.from(credential), Buffer.from(this.adminCredential)))
      return user && user !== ADMIN.name ? { ...ADMIN, name: `${ADMIN.name}:${oneLine(user, 100)}` } : ADMIN;
    const human = await this.principal(await this.bus.read.get(credentials(SYSTEM, credential)));
    if (!human)
      throw new Problem(
        'unauthenticated',
        isSession
          ? 'Your session has expired, or was ended or revoked. Sign in again.'
          : 'The token is wrong or revoked. Check CONVOKE_TOKEN, or ask an administrator for a new one.',
      );
    if (!isSession) await this.tokens.noteUse(credential);
    return human;
  }

  async withIdentity(identity: string): Promise<Principal | 'revoked' | undefined> {
    const human = await this.named(await this.bus.read.get(identities(SYSTEM, identity)));
    return human?.revoked ? 'revoked' : principalOf(human);
  }

  async list(): Promise<HumanView[]> {
    const all = await Promise.all(
      (await this.bus.read.all(humans, SYSTEM)).map((human) => withRevocation(this.bus, human)),
    );
    return all
      .flatMap((human) => (human ? viewOfHuman(human) : []))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  async require(name: string): Promise<HumanRecord> {
    const human = await this.named(name);
    if (!human) throw noSuchHuman(name);
    return human;
  }

  /** The token is returned this once. */
  async create(
    by: Principal,
    human: Human & { sso?: SsoLink },
    withToken = true,
  ): Promise<HumanView & { token?: string }> {
    const token = withToken ? newToken() : undefined;
    const added = await this.bus.transact(SYSTEM, (change) => {
      if (human.sso) forgetTurnedAway(change, human.sso);
      const issued = token && { token_sha256: sha256(token), token_issued_at: change.nowIso };
      return addHuman(change, by.name, { ...human, ...issued });
    });
    return { ...viewOfHuman(added), token };
  }

  update(by: Principal, name: string, edits: HumanEdits, ifMatch?: string): Promise<HumanView> {
    return this.alter(name, (change, human) => {
      refuseStale(ifMatch, etagOfHuman(human), human.name);
      if (edits.sso) forgetTurnedAway(change, edits.sso);
      return editHuman(change, by.name, human, edits);
    });
  }

  unpair(by: Principal, name: string, identity: string): Promise<HumanView> {
    return this.alter(name, (change, human) =>
      editHuman(change, by.name, human, { identities: human.identities.filter((each) => each !== identity) }),
    );
  }

  /** The earlier token stops working, with its sessions and those of links. Someone who was revoked has access again. */
  async issueToken(by: Principal, name: string): Promise<HumanView & { token: string }> {
    const token = newToken();
    const fields = { token_sha256: sha256(token), token_issued_at: new Date().toISOString() };
    return {
      ...(await this.set(by, name, 'token.issue', { ...fields, link_credential: undefined, revoked: false })),
      token,
    };
  }

  async issueLink(by: Principal, name: string): Promise<{ code: string; expires_at: string }> {
    await this.require(name);
    const credential = await this.bus.transact(SYSTEM, async (change) => {
      const human = await requireHuman(change, name);
      if (human.revoked)
        throw new Problem('conflict', `${human.name} is revoked. Give them their access back first.`);
      const { link_credential = newCredential() } = human;
      audit(change, by.name, 'sign_in_link.issue', human.name);
      await replaceHuman(change, human, { ...human, link_credential });
      return link_credential;
    });
    return this.sessions.issueLink(credential);
  }

  /** Ends all their access, their chats' too. */
  revoke(by: Principal, name: string): Promise<HumanView> {
    const none = { token_sha256: null, link_credential: undefined, sso_credential: undefined };
    return this.set(by, name, 'token.revoke', { ...none, revoked: true });
  }

  /** Their token and sessions stay ended. */
  restore(by: Principal, name: string): Promise<HumanView> {
    return this.set(by, name, 'human.restore', { revoked: false });
  }

  remove(by: Principal, name: string, ifMatch?: string): Promise<void> {
    return this.bus.transact(SYSTEM, async (change) => {
      const human = await requireHuman(change, name);
      refuseStale(ifMatch, etagOfHuman(human), human.name);
      forgetHuman(change, human);
      if (human.sso) keepOut(change, human.sso, human.name);
      audit(change, by.name, 'human.delete', human.name, {}, changedHuman(human.name, human, undefined));
    });
  }

  async principal(name: string | undefined): Promise<Principal | undefined> {
    return principalOf(await this.named(name));
  }

  private set(by: Principal, name: string, action: string, fields: Partial<HumanRecord>): Promise<HumanView> {
    return this.alter(name, (change, human) => {
      const after = { ...human, ...fields };
      audit(change, by.name, action, human.name, {}, changedHuman(human.name, human, after));
      return replaceHuman(change, human, after);
    });
  }

  private alter(name: string, rule: (change: Change, human: HumanRecord) => Promise<HumanRecord>) {
    return this.bus.transact(SYSTEM, async (change) =>
      viewOfHuman(await rule(change, await requireHuman(change, name))),
    );
  }

  private async named(name: string | undefined): Promise<HumanRecord | undefined> {
    const human = name === undefined ? undefined : await this.bus.read.get(humanNamed(name));
    return human && withRevocation(this.bus, human);
  }
}
