import { recordKind, type Bus } from '@convoke/bus';
import {
  listOf,
  MANAGER_TEAM,
  Problem,
  storedTeamSchema,
  SYSTEM,
  teamSchema,
  type Agent,
  type Team,
} from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';

export const teamDefinitions = recordKind('team', { owner: 'manager', schema: () => storedTeamSchema });

/** An applied team. The manager owns these. */
export const teamDefinition = (name: string) => teamDefinitions(SYSTEM, name.toLowerCase());

/** For a team or a worker that a Manager from a run's own file created: that Manager, whose bounds would else be lost. */
export const creatorOf = (name: string) =>
  recordKind('creator', { owner: 'manager', schema: () => storedTeamSchema })(SYSTEM, name.toLowerCase());

export async function appliedTeams(bus: Bus): Promise<Team[]> {
  return (await bus.read.all(teamDefinitions, SYSTEM)).sort((a, b) => a.name.localeCompare(b.name));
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

/** The one agent of this name, among these teams or in the one that is named. */
export function agentNamed(teams: Team[], name: string, teamName?: string): { team: Team; agent: Agent } {
  const all = teams
    .filter((team) => !teamName || team.name.toLowerCase() === teamName.toLowerCase())
    .flatMap((team) => team.agents.map((agent) => ({ team, agent })));
  const named = all.filter(
    ({ agent }) => agent.id === name || agent.name.toLowerCase() === name.toLowerCase(),
  );
  // The key of an agent that was made through the API is its own, whatever team files call theirs.
  const [found, ...others] = named.some(({ agent }) => agent.id)
    ? named.filter(({ agent }) => agent.id)
    : named;
  if (!found)
    throw new Problem(
      'not_found',
      `There is no agent "${name}". Choose from: ${
        listOf(
          all.map(({ agent }) => agent.name),
          30,
        ) || 'none'
      }.`,
    );
  if (others.length > 0)
    throw new Problem('invalid', `Several teams have an agent "${name}". Name its team.`);
  return found;
}

/** Tells one state of a definition from another. */
export const hashOfTeam = (team: Team | undefined): string => sha256(JSON.stringify(team ?? null));
