import { recordKind, type Bus } from '@convoke/bus';
import { MANAGER_TEAM, SYSTEM, teamSchema, type Team } from '@convoke/contracts';

const definitions = recordKind<Team>('team');

/** An applied team. The manager owns these. */
export const teamDefinition = (name: string) => definitions(SYSTEM, name.toLowerCase());

export async function appliedTeams(bus: Bus): Promise<Team[]> {
  return (await bus.read.all(definitions, SYSTEM)).sort((a, b) => a.name.localeCompare(b.name));
}

/** The Manager until a team named `manager` is applied. */
export const defaultManager = (): Team =>
  teamSchema.parse({
    name: MANAGER_TEAM,
    agents: [
      {
        name: 'manager',
        role: 'manager',
        goal: 'Hand each request to the team or worker that suits it. Answer simple questions yourself.',
      },
    ],
  });
