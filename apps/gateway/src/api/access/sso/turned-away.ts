import { recordKind, type Change } from '@convoke/bus';
import { SYSTEM, turnedAwaySchema, type SsoLink, type TurnedAway } from '@convoke/contracts';
import { subjectId } from '../human-records';

/** Of those who have no role. Someone who was removed is kept until an administrator lets them back. */
const MAX_KEPT = 50;

type Subject = Omit<SsoLink, 'from_claims'>;

export const turnedAway = recordKind('turned-away', { owner: 'gateway', schema: () => turnedAwaySchema });

export const latestFirst = (a: TurnedAway, b: TurnedAway): number => b.at.localeCompare(a.at);

function put(change: Change, who: Subject, fields: Pick<TurnedAway, 'name' | 'email' | 'reason'>): void {
  const id = subjectId(who);
  change.put(turnedAway(SYSTEM, id), { id, subject: who.subject, ...fields, at: change.nowIso });
}

/** So that an administrator can see who tried, and link them. */
export async function noteNoRole(change: Change, who: Subject, known: Pick<TurnedAway, 'name' | 'email'>) {
  const others = (await change.peekAll(turnedAway)).filter(
    ({ id, reason }) => reason === 'no_role' && id !== subjectId(who),
  );
  for (const { id } of others.sort(latestFirst).slice(MAX_KEPT - 1))
    if ((await change.get(turnedAway(SYSTEM, id)))?.reason === 'no_role')
      change.delete(turnedAway(SYSTEM, id));
  put(change, who, { ...known, reason: 'no_role' });
}

/** Otherwise their claims would bring a removed human straight back. */
export const keepOut = (change: Change, who: Subject, name: string): void =>
  put(change, who, { name, email: null, reason: 'removed' });

export const forgetTurnedAway = (change: Change, who: Subject): void =>
  change.delete(turnedAway(SYSTEM, subjectId(who)));
