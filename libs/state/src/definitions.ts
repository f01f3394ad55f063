import { recordKind, type Bus } from '@convoke/bus';
import { SYSTEM, type Team } from '@convoke/contracts';

const definitions = recordKind<Team>('team');

/** An applied team. The manager owns these. */
export const teamDefinition = (name: string) => definitions(SYSTEM, name.toLowerCase());

export async function appliedTeams(bus: Bus): Promise<Team[]> {
  return (await bus.read.all(definitions, SYSTEM)).sort((a, b) => a.name.localeCompare(b.name));
}
