import { createHash, randomBytes, randomUUID, timingSafeEqual } from 'node:crypto';
import { Bus, recordKind, type Change } from '@convoke/bus';
import {
  ADMIN,
  MANAGER_TEAM,
  oneLine,
  Problem,
  SYSTEM,
  type Human,
  type Principal,
} from '@convoke/contracts';
import { audit, humanNamed, humans, principalOf, type HumanRecord } from '@convoke/domain/access';
import { Settings } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { withRevocation } from './early-revocations';
import { SESSION_PREFIX, Sessions } from './sessions';

const TOKEN_BYTES = 32;
export const ON_BEHALF_HEADER = 'x-goclaw-user-id';

export type HumanView = Human & { has_token: boolean; revoked: boolean; created_at: string };

/** Both lead to a human's name. */
const tokens = recordKind('token', { owner: 'gateway', schema: () => z.string() });
const identities = recordKind('identity', { owner: 'gateway', schema: () => z.string() });

export const bearerIn = (authorization: string | undefined): string =>
  /^Bearer +(.+)$/i.exec(authorization ?? '')?.[1]?.trim() ?? '';
const hashOf = (token: string) => createHash('sha256').update(token).digest('hex');
const viewOf = ({ id, token_sha256, revoked = false, ...human }: HumanRecord): HumanView => ({
  ...human,
  revoked,
  has_token: token_sha256 !== null,
});

/** Who may use Convoke, and as whom. */
@Injectable()
export class Humans {
  private readonly adminHash: Buffer;

  constructor(
    private readonly bus: Bus,
    private readonly sessions: Sessions,
    settings: Settings,
  ) {
    const token = settings.values.CONVOKE_TOKEN?.trim();
    if (!token)
      throw new Problem(
        'invalid',
        "CONVOKE_TOKEN is not set. Set it to a long random string: it is the administrator's token.",
      );
    this.adminHash = Buffer.from(hashOf(token));
  }

  /** A program that holds the administrator's token can name the `user` that it acts for, whose conversations are then kept apart. */
  async authenticate(authorization: string | undefined, user?: string): Promise<Principal> {
    const hash = await this.hashOfToken(authorization);
    if (timingSafeEqual(Buffer.from(hash), this.adminHash))
      return user && user !== ADMIN.name ? { ...ADMIN, name: `${ADMIN.name}:${oneLine(user, 100)}` } : ADMIN;
    const human = await this.principal(await this.bus.read.get(tokens(SYSTEM, hash)));
    if (!human)
      throw new Problem(
        'unauthenticated',
        'The token is wrong or revoked. Check CONVOKE_TOKEN, or ask an administrator for a new one.',
      );
    return human;
  }

  /** For a session, the hash of the token that opened it. */
  async hashOfToken(authorization: string | undefined): Promise<string> {
    const token = bearerIn(authorization);
    if (!token)
      throw new Problem(
        'unauthenticated',
        "Send `Authorization: Bearer <token>`. The administrator's is CONVOKE_TOKEN, or the file `token` in Convoke's home.",
      );
    return (token.startsWith(SESSION_PREFIX) && (await this.sessions.tokenHashOf(token))) || hashOf(token);
  }

  async withIdentity(identity: string): Promise<Principal | 'revoked' | undefined> {
    const human = await this.named(await this.bus.read.get(identities(SYSTEM, identity)));
    return human?.revoked ? 'revoked' : principalOf(human);
  }

  async list(): Promise<HumanView[]> {
    const all = await Promise.all(
      (await this.bus.read.all(humans, SYSTEM)).map((human) => withRevocation(this.bus, human)),
    );
    return all.flatMap((human) => (human ? viewOf(human) : [])).sort((a, b) => a.name.localeCompare(b.name));
  }

  /** The token is returned this once. */
  async create(by: Principal, human: Human): Promise<HumanView & { token: string }> {
    const token = newToken();
    return { ...(await this.add(by, human, hashOf(token))), token };
  }

  /** Without a token, they have only their chats. */
  add(by: Principal, human: Human, token_sha256: string | null): Promise<HumanView> {
    return this.bus.transact(SYSTEM, async (change) => {
      if (human.name.toLowerCase() === ADMIN.name || (await change.get(humanNamed(human.name))))
        throw new Problem('conflict', `There already is a human called ${human.name}.`);
      audit(
        change,
        by.name,
        'human.create',
        human.name,
        {
          role: human.role,
          reach: human.reach,
          identities: human.identities,
        },
        [{ kind: 'human', name: human.name, before: undefined, after: human }],
      );
      return replace(change, undefined, {
        ...human,
        id: `human:${randomUUID()}`,
        token_sha256,
        revoked: false,
        created_at: change.nowIso,
      });
    });
  }

  update(by: Principal, name: string, fields: Partial<Omit<Human, 'name'>>): Promise<HumanView> {
    return this.alter(by, name, 'human.update', fields, fields);
  }

  /** The earlier token stops working, with its sessions. Someone who was revoked has access again. */
  async issueToken(by: Principal, name: string): Promise<HumanView & { token: string }> {
    const token = newToken();
    return {
      ...(await this.alter(by, name, 'token.issue', { token_sha256: hashOf(token), revoked: false })),
      token,
    };
  }

  /** Ends all their access, their chats' too. */
  revokeToken(by: Principal, name: string): Promise<HumanView> {
    return this.alter(by, name, 'token.revoke', { token_sha256: null, revoked: true });
  }

  remove(by: Principal, name: string): Promise<void> {
    return this.bus.transact(SYSTEM, async (change) => {
      const human = await required(change, name);
      forget(change, human);
      audit(change, by.name, 'human.delete', human.name, {}, [
        { kind: 'human', name: human.name, before: viewOf(human), after: undefined },
      ]);
    });
  }

  private alter(
    by: Principal,
    name: string,
    action: string,
    fields: Partial<HumanRecord>,
    detail = {},
  ): Promise<HumanView> {
    return this.bus.transact(SYSTEM, async (change) => {
      const human = await required(change, name);
      audit(change, by.name, action, human.name, detail, [
        { kind: 'human', name: human.name, before: viewOf(human), after: viewOf({ ...human, ...fields }) },
      ]);
      return replace(change, human, { ...human, ...fields });
    });
  }

  async principal(name: string | undefined): Promise<Principal | undefined> {
    return principalOf(await this.named(name));
  }

  private async named(name: string | undefined): Promise<HumanRecord | undefined> {
    const human = name === undefined ? undefined : await this.bus.read.get(humanNamed(name));
    return human && withRevocation(this.bus, human);
  }
}

const newToken = () => `cvh_${randomBytes(TOKEN_BYTES).toString('base64url')}`;

async function required(change: Change, name: string): Promise<HumanRecord> {
  const human = await change.get(humanNamed(name));
  if (!human) throw new Problem('not_found', `There is no human called "${name}".`);
  return human;
}

function forget(change: Change, human: HumanRecord): void {
  change.delete(humanNamed(human.name));
  if (human.token_sha256) change.delete(tokens(SYSTEM, human.token_sha256));
  for (const identity of human.identities) change.delete(identities(SYSTEM, identity));
}

async function replace(
  change: Change,
  earlier: HumanRecord | undefined,
  human: HumanRecord,
): Promise<HumanView> {
  const { name, role, reach } = human;
  if (reach !== 'everything' && role === 'admin')
    throw new Problem('invalid', 'An admin can change any reach, so it must be "everything".');
  if (reach !== 'everything' && reach.teams.includes(MANAGER_TEAM))
    throw new Problem('invalid', 'The Manager reaches every team, so it takes the reach "everything".');
  if (earlier) forget(change, earlier);
  for (const identity of human.identities) {
    const owner = await change.get(identities(SYSTEM, identity));
    if (owner && owner !== name) throw new Problem('conflict', `${identity} belongs to ${owner}.`);
    change.put(identities(SYSTEM, identity), name);
  }
  if (human.token_sha256) change.put(tokens(SYSTEM, human.token_sha256), name);
  change.put(humanNamed(name), human);
  return viewOf(human);
}
