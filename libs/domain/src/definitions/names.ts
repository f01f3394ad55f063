import { listOf, Problem, type Agent, type Team } from '@convoke/contracts';

export const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** The one agent of this name or id, among these teams or in the one that is named. */
export function agentNamed(teams: Team[], name: string, teamName?: string): { team: Team; agent: Agent } {
  const all = teams
    .filter((team) => !teamName || isSameName(team.name, teamName))
    .flatMap((team) => team.agents.map((agent) => ({ team, agent })));
  const qualified = all.find(({ team, agent }) => `${team.name}/${agent.name}` === name);
  if (qualified) return qualified;
  const named = all.filter(({ agent }) => agent.id === name || isSameName(agent.name, name));
  // The key of an agent that was made through the API is its own, whatever team files call theirs.
  const [found, ...others] = named.some(({ agent }) => agent.id)
    ? named.filter(({ agent }) => agent.id)
    : named;
  if (!found) {
    const known = listOf(
      all.map(({ agent }) => agent.name),
      30,
    );
    throw new Problem('not_found', `There is no agent "${name}". Choose from: ${known || 'none'}.`);
  }
  if (others.length > 0)
    throw new Problem('invalid', `Several teams have an agent "${name}". Name its team.`);
  return found;
}

/** Names that differ only in case are one name, so a second spelling would silently replace the first. */
export function refuseOtherCase(kind: string, name: string, earlier: { name: string } | undefined): void {
  if (earlier && earlier.name !== name)
    throw new Problem(
      'conflict',
      `There already is a ${kind} "${earlier.name}", and names must differ in more than case. Use that name to change it, or choose another.`,
    );
}

export const usesServer = ({ allowed_tools }: Pick<Agent, 'allowed_tools'>, server: string): boolean =>
  allowed_tools.some((tool) => tool.startsWith(`${server}__`));
