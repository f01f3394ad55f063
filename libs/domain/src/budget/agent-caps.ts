import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, type Agent, type Snapshot, type Team } from '@convoke/contracts';
import { teamKey } from '../conversations/conversations';
import type { Definitions } from '../definitions/definitions';
import type { AgentRecord } from '../definitions/records';
import { readDefinitions } from '../definitions/store';

type Named = Pick<Agent, 'id' | 'name'>;

/** The stored agent that a run's copy was made from. One with an id may have changed teams since. */
export function recordOfAgent(
  definitions: Definitions,
  team: string,
  { id, name }: Named,
): AgentRecord | undefined {
  if (id) return definitions.records.agents.get(id);
  const stored = definitions.findTeam(team);
  return stored && definitions.agentsOf(stored).find(({ definition }) => definition.name === name);
}

/** An agent's caps as they are now, and where its spend is counted. Raising or removing one lets a paused run go on. */
export async function accountOfAgent(
  bus: Bus,
  { from_file }: Pick<Snapshot, 'from_file'>,
  team: Team,
  agent: Agent,
) {
  const record = recordOfAgent(await readDefinitions(bus), team.name, agent);
  const applied = record?.definition.budget;
  const isOverruled = record && (!from_file || (applied?.daily ?? applied?.monthly));
  return {
    owner: `agent "${agent.name}"${team.name === MANAGER_TEAM ? '' : ` of team "${team.name}"`}`,
    // An agent whose file was never applied has no id but its team's and its name.
    space: record
      ? `spend-${record.id}`
      : `spend-${teamKey({ name: JSON.stringify([team.uid ?? team.name, agent.name]) })}`,
    caps: (isOverruled ? applied : agent.budget) ?? {},
  };
}
