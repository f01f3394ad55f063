import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, type Team } from '@convoke/contracts';
import { creatorOf, defaultManager } from '@convoke/domain/definitions';
import { boundTeam, withBoundWorker } from '@convoke/teams';

/**
 * A team as it may run now, with all that the Manager created in it held to that Manager's present bounds.
 * `worker` names the standalone worker that is asked directly, if one is.
 */
export async function withinBounds(bus: Bus, team: Team, applied: Team[], worker?: string): Promise<Team> {
  if (!team.created_by && !team.agents.some(({ created_by }) => created_by)) return team;
  const manager = applied.find(({ name }) => name === MANAGER_TEAM) ?? defaultManager();
  if (team.created_by) return boundTeam(team, (await bus.read.get(creatorOf(team.name))) ?? manager);

  let bound = team;
  for (const { name } of team.agents.filter(({ created_by }) => created_by)) {
    const creator = await bus.read.get(creatorOf(name));
    if (creator && name === worker) {
      const { manager_caps, budget, ...alone } = boundTeam(team, creator);
      return withBoundWorker({ ...alone, budget: { ...manager_caps, ...budget } }, name, creator);
    }
    if (creator) bound = withBoundWorker(bound, name, creator);
    bound = withBoundWorker(bound, name, manager);
  }
  return bound;
}
