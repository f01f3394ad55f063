import { recordKind, type Bus } from '@convoke/bus';
import { SYSTEM, type Principal, type Run, type Team } from '@convoke/contracts';
import { z } from 'zod';

/**
 * What a person's belongings hang on. Those with no id of their own go by their name, which nobody else can get:
 * the administrator, a chat's guests, and humans who were added before there were ids.
 */
export const personId = ({ id, name }: Pick<Principal, 'id' | 'name'>): string => id ?? name;

/** The first team of a name has that name as its id. Deleting a team leaves a new id here, for the next. */
export const nextIds = (name: string) =>
  recordKind('next-id', { owner: 'manager', schema: () => z.string() })(SYSTEM, name.toLowerCase());

/** The same for standalone workers. */
export const nextWorkerIds = (name: string) =>
  recordKind('next-worker-id', { owner: 'manager', schema: () => z.string() })(SYSTEM, name.toLowerCase());

/** The id of the team that has this name now. */
export const currentId = async (bus: Bus, name: string): Promise<string> =>
  (await bus.read.get(nextIds(name))) ?? name;

/** A definition with its id, as a run's snapshot holds it. */
export const identified = async (bus: Bus, team: Team): Promise<Team> => ({
  ...team,
  uid: await bus.read.get(nextIds(team.name)),
});

export const teamId = ({ uid, name }: Pick<Team, 'uid' | 'name'>): string => uid ?? name;

export const teamIdOfRun = ({ team_uid, team }: Pick<Run, 'team_uid' | 'team'>): string => team_uid ?? team;

/** A team's name in a list, where a deleted team must not pass for the one that has its name now. */
export async function teamLabel(bus: Bus, run: Pick<Run, 'team_uid' | 'team'>): Promise<string> {
  return (await currentId(bus, run.team)) === teamIdOfRun(run) ? run.team : `${run.team} (deleted)`;
}
