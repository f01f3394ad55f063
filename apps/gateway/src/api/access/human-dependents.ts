import type { Bus } from '@convoke/bus';
import { SYSTEM, type Dependent } from '@convoke/contracts';
import type { HumanRecord } from '@convoke/domain/access';
import { personId, readDefinitions, schedules } from '@convoke/domain/definitions';
import { namesAsApprover } from './approver-names';
import { credentialsOf } from './human-records';
import type { Sessions } from './sessions';

/** What removing someone would end or change. */
export async function dependentsOfHuman(
  bus: Bus,
  sessions: Sessions,
  human: HumanRecord,
): Promise<Dependent[]> {
  const [open, saved, { applied }] = await Promise.all([
    Promise.all(credentialsOf(human).map((credential) => sessions.of(credential))),
    bus.read.all(schedules, SYSTEM),
    readDefinitions(bus),
  ]);
  const all = (kind: Dependent['kind'], names: string[], outcome: string) =>
    [...new Set(names)].map((name) => ({ kind, name, outcome }));
  const browsers = open.flat().map(({ browser }) => browser ?? 'an unknown browser');
  const theirs = saved.filter(({ saved_by }) => saved_by && personId(saved_by) === personId(human));
  return [
    ...all('token', human.token_sha256 ? [human.name] : [], 'stops working'),
    ...all('session', browsers, 'ends'),
    ...all('pairing', human.identities, 'is a stranger again'),
    ...all('single_sign_on', human.sso ? [human.sso.subject] : [], 'is turned away from now on'),
    ...all(
      'schedule',
      theirs.map(({ name }) => name),
      'starts nothing until another administrator saves it',
    ),
    ...all(
      'team',
      applied.filter((team) => namesAsApprover(team, human.name)).map(({ name }) => name),
      'loses an approver',
    ),
  ];
}
