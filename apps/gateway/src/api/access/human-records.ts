import { randomUUID } from 'node:crypto';
import { recordKind, type Change } from '@convoke/bus';
import {
  ADMIN,
  MANAGER_TEAM,
  Problem,
  SYSTEM,
  type Human,
  type HumanView,
  type SsoLink,
} from '@convoke/contracts';
import { audit, humanNamed, type HumanRecord } from '@convoke/domain/access';
import { etagOf } from '@convoke/domain/definitions';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';

/** Each of these leads to a human's name. */
export const credentials = recordKind('token', { owner: 'gateway', schema: () => z.string() });
export const identities = recordKind('identity', { owner: 'gateway', schema: () => z.string() });
export const subjects = recordKind('sso-subject', { owner: 'gateway', schema: () => z.string() });

export const subjectId = ({ issuer, subject }: Omit<SsoLink, 'from_claims'>): string =>
  sha256(JSON.stringify([issuer, subject]));

/** What their sessions stand for. A session ends when its credential is taken off the record. */
export const credentialsOf = ({ token_sha256, link_credential, sso_credential }: HumanRecord): string[] =>
  [token_sha256, link_credential, sso_credential].flatMap((each) => each ?? []);

/** What a form shows. A sign-in or a new token makes no form stale. */
export const etagOfHuman = ({ id, role, reach, identities, sso }: HumanRecord): string =>
  etagOf([id, role, reach, identities, sso]);

export const viewOfHuman = (human: HumanRecord): HumanView => ({
  name: human.name,
  role: human.role,
  reach: human.reach,
  identities: human.identities,
  has_token: human.token_sha256 !== null,
  revoked: human.revoked ?? false,
  sso: human.sso ?? null,
  created_at: human.created_at,
  etag: etagOfHuman(human),
});

/** For the audit trail: all that an administrator sees of them, before and after. */
export function changedHuman(name: string, before: HumanRecord | undefined, after: HumanRecord | undefined) {
  const shown = (human?: HumanRecord) => {
    if (!human) return undefined;
    const { name, created_at, etag, ...fields } = viewOfHuman(human);
    return fields;
  };
  return [{ kind: 'human', name, before: shown(before), after: shown(after) }];
}

export const noSuchHuman = (name: string) => new Problem('not_found', `There is no human called "${name}".`);

export async function requireHuman(change: Change, name: string): Promise<HumanRecord> {
  const human = await change.get(humanNamed(name));
  if (!human) throw noSuchHuman(name);
  return human;
}

export const isNameTaken = async (change: Change, name: string): Promise<boolean> =>
  name.toLowerCase() === ADMIN.name || (await change.get(humanNamed(name))) !== undefined;

export async function addHuman(
  change: Change,
  by: string,
  human: Human & Partial<HumanRecord>,
): Promise<HumanRecord> {
  const { name, role, reach, identities } = human;
  if (await isNameTaken(change, name))
    throw new Problem('conflict', `There already is a human called ${name}.`, { field: 'name' });
  const added = {
    token_sha256: null,
    ...human,
    id: `human:${randomUUID()}`,
    revoked: false,
    created_at: change.nowIso,
  };
  audit(change, by, 'human.create', name, { role, reach, identities }, changedHuman(name, undefined, added));
  return replaceHuman(change, undefined, added);
}

export type HumanEdits = Partial<Pick<HumanRecord, 'role' | 'reach' | 'identities' | 'sso'>>;

export function editHuman(change: Change, by: string, human: HumanRecord, edits: HumanEdits) {
  const edited = { ...human, ...edits };
  if (etagOfHuman(edited) === etagOfHuman(human)) return Promise.resolve(human);
  audit(change, by, 'human.update', human.name, edits, changedHuman(human.name, human, edited));
  const isSameSubject = human.sso && edited.sso && subjectId(human.sso) === subjectId(edited.sso);
  return replaceHuman(change, human, isSameSubject ? edited : { ...edited, sso_credential: undefined });
}

export function forgetHuman(change: Change, human: HumanRecord): void {
  change.delete(humanNamed(human.name));
  for (const credential of credentialsOf(human)) change.delete(credentials(SYSTEM, credential));
  for (const identity of human.identities) change.delete(identities(SYSTEM, identity));
  if (human.sso) change.delete(subjects(SYSTEM, subjectId(human.sso)));
}

/** Stores a human with all that leads to them. */
export async function replaceHuman(
  change: Change,
  earlier: HumanRecord | undefined,
  human: HumanRecord,
): Promise<HumanRecord> {
  const { name, role, reach, sso } = human;
  const field = 'reach';
  if (reach !== 'everything' && role === 'admin')
    throw new Problem('invalid', 'An admin can change any reach, so it must be "everything".', { field });
  if (reach !== 'everything' && reach.teams.includes(MANAGER_TEAM))
    throw new Problem('invalid', 'The Manager reaches every team, so it takes the reach "everything".', {
      field,
    });
  if (earlier) forgetHuman(change, earlier);
  for (const identity of human.identities) {
    const owner = await change.get(identities(SYSTEM, identity));
    if (owner && owner !== name)
      throw new Problem('conflict', `${identity} belongs to ${owner}.`, { field: 'identities' });
    change.put(identities(SYSTEM, identity), name);
  }
  if (sso) {
    const owner = await change.get(subjects(SYSTEM, subjectId(sso)));
    if (owner)
      throw new Problem('conflict', `That subject belongs to ${owner}. Take it from them first.`, {
        field: 'sso.subject',
      });
    change.put(subjects(SYSTEM, subjectId(sso)), name);
  }
  for (const credential of credentialsOf(human)) change.put(credentials(SYSTEM, credential), name);
  change.put(humanNamed(name), human);
  return human;
}
