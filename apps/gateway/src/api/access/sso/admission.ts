import type { Change } from '@convoke/bus';
import { oneLine, SYSTEM, type Team } from '@convoke/contracts';
import { audit, type HumanRecord } from '@convoke/domain/access';
import { namesAsApprover } from '../approver-names';
import {
  addHuman,
  editHuman,
  isNameTaken,
  replaceHuman,
  requireHuman,
  subjectId,
  subjects,
} from '../human-records';
import { newCredential } from '../sessions';
import type { Claims, Rights } from './claims';
import { forgetTurnedAway, noteNoRole, turnedAway } from './turned-away';

/** Who the audit trail says made these changes. No human's name has a colon. */
const BY = 'sso:claims';
const NOTHING: Rights = { role: 'viewer', reach: { teams: [], workers: [] } };
/** It leaves room for an ending that sets a name apart. */
const NAME_CHARS = 50;

/** Someone for whom the issuer has vouched. */
export interface Arrival {
  issuer: string;
  subject: string;
  claims: Claims;
  rights: Rights | undefined;
}

export type Admission = { credential: string } | { refused: 'no_role' | 'removed' | 'revoked' };

const textOf = (claim: unknown) => (typeof claim === 'string' && claim.trim() ? oneLine(claim, 200) : null);

/** Finds or makes the human of an issuer and a subject. Nothing else in the claims says who they are. */
export async function admit(change: Change, arrival: Arrival, teams: Team[]): Promise<Admission> {
  const { issuer, subject, claims, rights } = arrival;
  const name = await change.get(subjects(SYSTEM, subjectId(arrival)));
  if (name !== undefined) return readmit(change, await requireHuman(change, name), rights);
  if ((await change.get(turnedAway(SYSTEM, subjectId(arrival))))?.reason === 'removed')
    return { refused: 'removed' };
  if (!rights) {
    const known = {
      name: textOf(claims.name) ?? textOf(claims.preferred_username),
      email: textOf(claims.email),
    };
    await noteNoRole(change, arrival, known);
    return { refused: 'no_role' };
  }
  forgetTurnedAway(change, arrival);
  const human = await addHuman(change, BY, {
    name: await freeName(change, arrival, teams),
    ...rights,
    identities: [],
    sso: { issuer, subject, from_claims: true },
  });
  return letIn(change, human);
}

async function readmit(change: Change, human: HumanRecord, rights: Rights | undefined): Promise<Admission> {
  if (human.revoked) return { refused: 'revoked' };
  if (!human.sso?.from_claims) return letIn(change, human);
  const edited = await editHuman(change, BY, human, rights ?? NOTHING);
  if (rights) return letIn(change, edited);
  await replaceHuman(change, edited, { ...edited, sso_credential: undefined, link_credential: undefined });
  return { refused: 'no_role' };
}

async function letIn(change: Change, human: HumanRecord): Promise<Admission> {
  const { sso_credential = newCredential() } = human;
  audit(change, human.name, 'sso.sign_in', human.name);
  await replaceHuman(change, human, { ...human, sso_credential });
  return { credential: sso_credential };
}

/** People can often choose their own names at an issuer, so one that means someone here gets an ending. */
async function freeName(change: Change, arrival: Arrival, teams: Team[]): Promise<string> {
  const { preferred_username, email, email_verified, name } = arrival.claims;
  const verified = email_verified === true && textOf(email)?.includes('@') ? textOf(email) : null;
  const wanted =
    [textOf(preferred_username), verified, textOf(name), arrival.subject]
      .map((each) =>
        (each ?? '')
          .normalize('NFKC')
          .replace(/[^\p{L}\p{N}_.@-]+/gu, '-')
          .replace(/^[_.@-]+/, ''),
      )
      .map((each) => Array.from(each).slice(0, NAME_CHARS).join(''))
      .find(Boolean) ?? 'someone';
  for (let digits = 0; ; digits += 4) {
    const ending = digits > 8 ? change.newId().slice(0, 12) : subjectId(arrival).slice(0, digits);
    const candidate = ending ? `${wanted}-${ending}` : wanted;
    const isAnApprovers = candidate !== verified && teams.some((team) => namesAsApprover(team, candidate));
    if (!isAnApprovers && !(await isNameTaken(change, candidate))) return candidate;
  }
}
