import type { Bus } from '@convoke/bus';
import { SYSTEM, type Principal, type Run, type SpendDimension } from '@convoke/contracts';
import { humans, isOpenToTeam, reachesRun } from '@convoke/domain/access';
import { totalsOfDay, type DayTotal } from '@convoke/domain/budget';
import { personId, teamIdOfRun, teamLabel } from '@convoke/domain/definitions';

/** A total, under the names that people know. */
export interface NamedTotal extends Record<SpendDimension, string | null> {
  counter: string;
  amount: number;
}

/** Of a private team, people see only their own part. */
export const seesWholeTeam = async (bus: Bus, caller: Principal, team: Pick<Run, 'team' | 'team_uid'>) =>
  caller.role === 'admin' || isOpenToTeam(bus, team);

/** Someone who was removed must not pass for the one who has their name now. */
async function personLabels(bus: Bus): Promise<(total: DayTotal) => string | null> {
  const present = new Map((await bus.read.all(humans, SYSTEM)).map((human) => [personId(human), human.name]));
  return ({ person, personName = person }) => {
    if (person === undefined) return null;
    return present.get(person) ?? (personName === person ? person : `${personName} (removed)`);
  };
}

/** The totals of these days that someone may see. No run is read. */
export async function visibleTotals(bus: Bus, caller: Principal, days: string[]): Promise<NamedTotal[]> {
  const ofDay = async (day: string) =>
    (await totalsOfDay(bus, day)).flatMap((total) => (reachesRun(caller, total) ? [{ day, ...total }] : []));
  const [labelOf, ...perDay] = await Promise.all([personLabels(bus), ...days.map(ofDay)]);
  const all = perDay.flat();
  const teams = new Map<string, { label: string; isWhole: boolean }>();
  for (const [id, total] of new Map(all.map((total) => [teamIdOfRun(total), total])))
    teams.set(id, { label: await teamLabel(bus, total), isWhole: await seesWholeTeam(bus, caller, total) });

  return all.flatMap((total) => {
    const team = teams.get(teamIdOfRun(total));
    if (!team || (!team.isWhole && total.person !== personId(caller))) return [];
    const { day, counter, amount, spender: agent = null, model = null } = total;
    return [{ day, team: team.label, agent, model, person: labelOf(total), counter, amount }];
  });
}
