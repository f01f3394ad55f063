import {
  hasLeadRole,
  listOf,
  MANAGER_TEAM,
  Problem,
  teamSchema,
  type EditOf,
  type TeamChanges,
} from '@convoke/contracts';
import { teamRecordOf } from '../definitions';
import type { Draft } from '../draft';
import { refuseStale } from '../etags';
import { isSameName } from '../names';
import type { AgentRecord, TeamRecord } from '../records';
import { parsed } from './parsed';
import { bringServers, patchTeam } from './settings';

function teamToEdit(draft: Draft, { team: name, if_match }: { team: string; if_match?: string }): TeamRecord {
  const team = draft.findTeam(name);
  refuseStale(if_match, team && draft.etagOfTeam(team), `Team "${name}"`);
  return draft.team(name);
}

export function createTeam(
  draft: Draft,
  { team: name, changes }: { team: string; changes: TeamChanges },
): void {
  if (draft.findTeam(name))
    throw new Problem('conflict', `There already is a team "${name}".`, { field: 'name' });
  const id = draft.newId();
  const team = teamRecordOf(
    id,
    'api',
    parsed(teamSchema, { name, id, agents: [{ name }] }, `Team "${name}"`),
  );
  draft.records.teams.set(id, team);
  change(draft, team, changes);
}

/** A lead who is replaced stays as a member, unless it is open and so cannot be one. */
export function changeTeam(draft: Draft, edit: EditOf<'change_team'>): void {
  const team = teamToEdit(draft, edit);
  const { lead, members } = edit.changes;
  const { id, definition } = draft.leadOf(team);
  const stays = lead !== undefined && members && definition.type !== 'open';
  change(draft, team, { ...edit.changes, members: stays ? [id, ...members] : members });
}

export function describeTeam(draft: Draft, edit: EditOf<'describe_team'>): void {
  const team = draft.findTeam(edit.team);
  return team ? change(draft, team, edit.changes) : createTeam(draft, edit);
}

export function addMember(draft: Draft, edit: EditOf<'add_member'>): void {
  const team = teamToEdit(draft, edit);
  change(draft, team, { members: [...team.definition.agents, edit.agent] });
}

export function removeMember(draft: Draft, edit: EditOf<'remove_member'>): void {
  const team = teamToEdit(draft, edit);
  const { agent } = draft.agent(edit.agent, team.definition.name);
  if (agent === draft.leadOf(team)) throw new Problem('conflict', "A team's lead cannot be removed.");
  change(draft, team, { members: team.definition.agents.filter((id) => id !== agent.id) });
}

/** The agents that its file or the Manager defined go with it. The others are standalone again. */
export function deleteTeam(draft: Draft, edit: EditOf<'delete_team'>): void {
  const team = teamToEdit(draft, edit);
  const staying = draft
    .agentsOf(team)
    .filter(({ definition }) => team.definition.id ?? definition.id ?? definition.created_by);
  if (team === draft.manager && staying.length > 0) {
    const names = listOf(
      staying.map(({ definition }) => definition.name),
      30,
    );
    throw new Problem(
      'conflict',
      `The standalone agents would go with the Manager. Delete them first: ${names}.`,
    );
  }
  for (const agent of staying) draft.move({ team, agent }, draft.manager);
  if (team.version > 0 || team !== draft.manager) draft.dropTeam(team);
}

/** The limit is the agent's, so it holds for every link that leads to it. */
export function setLink(draft: Draft, { team, to, max_concurrent }: EditOf<'set_link'>): void {
  const led = team === MANAGER_TEAM ? draft.findTeam(to) : undefined;
  (led ? draft.leadOf(led) : draft.agent(to, team).agent).definition.max_concurrent = max_concurrent;
}

function change(draft: Draft, team: TeamRecord, changes: TeamChanges): void {
  const { definition } = team;
  const { description, lead, members, workspace_scope, progress, settings } = changes;
  if (settings) patchTeam(team, settings);
  definition.description = description ?? definition.description;
  definition.progress = progress ?? definition.progress;
  definition.workspace.scope = workspace_scope ?? definition.workspace.scope;
  if (lead !== undefined || members !== undefined) changeRoster(draft, team, changes);
  if (definition.teammates || settings?.teammates === null)
    bringServers(draft, { team, agent: draft.leadOf(team) });
}

/** Whoever leaves is standalone again. */
function changeRoster(draft: Draft, team: TeamRecord, { lead, members }: TeamChanges): void {
  if (team === draft.manager)
    throw new Problem('invalid', "The Manager's members are the standalone agents. Create or delete those.");

  const earlier = draft.agentsOf(team);
  const head = lead === undefined ? draft.leadOf(team) : enlist(draft, team, lead);
  const rest = (members?.map((each) => enlist(draft, team, each)) ?? earlier).filter((each) => each !== head);
  const open = rest.find((each) => each.definition.type === 'open');
  if (open)
    throw new Problem(
      'invalid',
      `A lead cannot delegate to open agents, and ${open.definition.name} is one. Make it predefined.`,
    );
  for (const agent of earlier)
    if (agent !== head && !rest.includes(agent)) draft.move({ team, agent }, draft.manager);
  team.definition.agents = [...new Set([head, ...rest])].map(({ id }) => id);
  for (const { definition } of rest) if (hasLeadRole(definition)) definition.role = 'worker';
  if (!hasLeadRole(head.definition)) head.definition.role = 'lead';
}

function enlist(draft: Draft, team: TeamRecord, name: string): AgentRecord {
  const own = draft
    .agentsOf(team)
    .find(({ id, definition }) => id === name || isSameName(definition.name, name));
  if (own) return own;
  const member = draft.findStandalone(name) ?? draft.agent(name);
  const { team: from, agent } = member;
  if (from === team) return agent;
  if (from !== draft.manager || agent === draft.leadOf(from))
    throw new Problem(
      'conflict',
      `${agent.definition.name} is in team "${from.definition.name}", and an agent is in one team at most.`,
    );
  draft.move(member, team);
  return agent;
}
