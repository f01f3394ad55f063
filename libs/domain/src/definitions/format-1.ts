import { recordKind } from '@convoke/bus';
import { MANAGER_TEAM, teamSchema, type Channel, type Origin, type Team } from '@convoke/contracts';
import { sha256, withCurrentDefaults } from '@convoke/workspace';
import { agentRecordOf, teamRecordOf } from './definitions';
import { usesServer } from './names';
import { noRecords, type AgentRecord, type Records, type TeamRecord } from './records';

/** Format 1 kept each team as one document, with its agents, providers and servers inside. */
export const teamDocuments = recordKind('team', { owner: 'manager', schema: () => teamSchema });

export const hashOfDocument = (team: Team | undefined): string => sha256(JSON.stringify(team ?? null));

/** A UUID that is the same in every process, so that what is read before the migration is what the migration stores. */
const idFor = (...parts: string[]) =>
  sha256(JSON.stringify(parts)).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');

/** The records that the documents of format 1 come to. Each composes to the team that it was, or to one as strict. */
export function recordsOfDocuments(teams: Team[], channels: Channel[]): Records {
  const records = noRecords();
  for (const channel of channels) records.channels.set(channel.name.toLowerCase(), channel);
  for (const team of teams.toSorted((a, b) => a.name.localeCompare(b.name)))
    addTeam(records, structuredClone(team));
  return records;
}

function addTeam(records: Records, team: Team): void {
  const origin: Origin = team.id ? 'api' : team.created_by ? 'manager' : 'file';
  // A copy of a fetched team can repeat the ids of the original.
  const free = (id: string | undefined, taken: Map<string, unknown>) =>
    id && !taken.has(id) ? id : undefined;
  const id = free(team.id, records.teams) ?? idFor('team', team.name);
  const record: TeamRecord = { ...teamRecordOf(id, origin, team), version: 1 };
  const { definition } = record;
  definition.workspace = withCurrentDefaults(team.workspace);
  records.teams.set(id, record);

  const agents = team.agents.map((agent): AgentRecord => ({
    ...agentRecordOf(
      free(agent.id, records.agents) ?? idFor('agent', team.name, agent.name),
      agent.created_by ? 'manager' : agent.id ? 'api' : origin,
      agent,
    ),
    version: 1,
    from_file: agent.id ? undefined : { context_files: [], required_skills: [], is_unknown: true },
    earlier_files_key: agent.id ?? [team.name, agent.name],
  }));
  for (const agent of agents) records.agents.set(agent.id, agent);
  definition.agents = agents.map((agent) => agent.id);
  const standalone = agents.filter((agent) => agent.definition.id);

  // An agent that moved had its rules copied to the end of its new team's.
  for (let last = definition.approvals.at(-1); last; last = definition.approvals.at(-1)) {
    const owner = standalone.find((agent) => agent.definition.name === last.agents.join());
    if (!owner) break;
    owner.approvals.unshift(last);
    definition.approvals.pop();
  }

  // `PUT /v1/model` wrote these as a file would have, and no later file may take a key away that it never gave.
  const isManagers = team.name === MANAGER_TEAM;
  if (isManagers && team.models.default_model) record.has_chosen_model = true;
  for (const [name, provider] of Object.entries(team.models.providers)) {
    const id = idFor('provider', team.name, name);
    records.providers.set(id, {
      id,
      version: 1,
      origin: isManagers ? 'api' : origin,
      name,
      definition: provider,
    });
    definition.models.providers.push(id);
  }
  for (const server of team.mcp_servers) {
    const id = idFor('server', team.name, server.name);
    const users = standalone.filter((agent) => usesServer(agent.definition, server.name));
    const isBrought = users.length > 0 && (origin === 'api' || isManagers);
    records.servers.set(id, { id, version: 1, origin: isBrought ? 'api' : origin, definition: server });
    definition.mcp_servers.push(id);
    for (const agent of users) agent.mcp_servers.push(id);
  }
}
