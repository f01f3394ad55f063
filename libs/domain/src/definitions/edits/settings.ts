import {
  agentSettingsSchema,
  hasLeadRole,
  invalidFields,
  Problem,
  teamSettingsSchema,
  type AgentSettings,
  type SettingsPatch,
  type Team,
  type TeamSettings,
} from '@convoke/contracts';
import { withKeptCredentials } from '@convoke/secrets';
import type { z } from 'zod';
import type { Member } from '../definitions';
import type { Draft } from '../draft';
import { usesServer } from '../names';
import type { AgentRecord, TeamRecord } from '../records';
import { canonical } from '../store';

export function settingsOfAgent(agent: Pick<AgentRecord, 'definition' | 'approvals'>): AgentSettings {
  const { name, id, created_by, summoning, context_files, ...settings } = agent.definition;
  return { ...settings, approvals: agent.approvals.map(({ agents, ...rule }) => rule) };
}

export function settingsOfTeam(team: Team | TeamRecord['definition']): TeamSettings {
  const { name, id, created_by, agents, mcp_servers, channels, models, ...settings } = team;
  return { ...settings, models: { default_model: models.default_model } };
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** RFC 7386. */
function merged(target: unknown, patch: unknown): unknown {
  if (!isMapping(patch)) return patch;
  const entries = new Map(Object.entries(isMapping(target) ? target : {}));
  for (const [key, value] of Object.entries(patch))
    if (value === null) entries.delete(key);
    else entries.set(key, merged(entries.get(key), value));
  return Object.fromEntries(entries);
}

/** The settings to which the patch gives another value. One that is cleared has its default, or is undefined. */
function changedBy<T extends object>(patch: SettingsPatch, before: T, schema: z.ZodType<T>): Partial<T> {
  const written = Object.entries(merged(before, patch) as object).map(([key, value]: [string, unknown]) => [
    key,
    Object.hasOwn(patch, key)
      ? withKeptCredentials(value, Reflect.get(before, key), ['settings', key])
      : value,
  ]);
  const { data, error } = schema.safeParse(Object.fromEntries(written));
  if (error)
    throw invalidFields(error.issues.map((issue) => ({ ...issue, path: ['settings', ...issue.path] })));
  const keys = Object.keys(patch) as (keyof T)[];
  return Object.fromEntries(
    keys.flatMap((key) => (canonical(data[key]) === canonical(before[key]) ? [] : [[key, data[key]]])),
  ) as Partial<T>;
}

/** `before` is from before the edit's other fields, so that settings which are only sent back undo none of those. */
export function patchAgent(draft: Draft, member: Member, before: AgentSettings, patch: SettingsPatch): void {
  const { team, agent } = member;
  const { approvals, ...changed } = changedBy(patch, before, agentSettingsSchema);
  if (changed.role) refuseChangeOfLead(draft, member, changed.role);
  if (changed.type === 'open' && team !== draft.manager && draft.leadOf(team) !== agent)
    throw new Problem('invalid', 'A lead cannot delegate to an open agent. Take it out of its team first.', {
      field: 'settings.type',
    });
  Object.assign(agent.definition, changed);
  if (approvals) agent.approvals = approvals.map((rule) => ({ ...rule, agents: [agent.definition.name] }));
  if (changed.allowed_tools) bringServers(draft, member);
}

function refuseChangeOfLead(draft: Draft, { team, agent }: Member, role: string): void {
  const leads = draft.leadOf(team) === agent;
  const isManagers = role.toLowerCase() === 'manager';
  const refuse = (why: string) => new Problem('invalid', why, { field: 'settings.role' });
  if (isManagers !== (leads && team === draft.manager))
    throw refuse('The Manager has the role "manager", and no other agent can.');
  if (team !== draft.manager && draft.agentsOf(team).length > 1 && hasLeadRole({ role }) !== leads)
    throw refuse("The role marks the team's lead. Choose another lead in the team's settings.");
}

/**
 * A member that is granted one of the Manager's servers brings it to its team, as it would have on joining. The lead
 * brings those of the teammates that it spawns.
 */
export function bringServers(draft: Draft, { team, agent }: Member): void {
  if (team === draft.manager) return;
  const { approvals: rules, teammates } = draft.compose(team);
  for (const {
    id,
    definition: { name },
  } of draft.serversOf(draft.manager)) {
    const isSpawned = teammates !== undefined && usesServer(teammates, name);
    const isUsed = isSpawned || draft.agentsOf(team).some(({ definition }) => usesServer(definition, name));
    const brings = usesServer(agent.definition, name) || (isSpawned && agent === draft.leadOf(team));
    if (brings && !draft.findServer(team, name)) agent.mcp_servers.push(id);
    else if (!isUsed && !rules.some(({ tool }) => tool.startsWith(`${name}__`)))
      agent.mcp_servers = agent.mcp_servers.filter((each) => each !== id);
  }
}

export function patchTeam(team: TeamRecord, patch: SettingsPatch): void {
  const { models, ...changed } = changedBy(patch, settingsOfTeam(team.definition), teamSettingsSchema);
  Object.assign(team.definition, changed);
  if (!models) return;
  team.definition.models.default_model = models.default_model;
  team.has_chosen_model = models.default_model ? true : undefined;
}
