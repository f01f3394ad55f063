import {
  leadOf,
  MANAGER_TEAM,
  newTeamSchema,
  Problem,
  reaches,
  type Principal,
  type Team,
  type TeamChanges,
} from '@convoke/contracts';
import { agentNamed } from '@convoke/domain/definitions';
import { z } from 'zod';
import { outOfReach } from '../../api/access/access';
import { viewOfAgent } from '../../api/agents/agents';
import { Teams } from '../../api/teams/teams';
import { createTeam } from '../../api/teams/teams.controller';
import { idSchema, method, type Call, type Method } from './method';

const teamParams = z.object({ teamId: idSchema });
const settingsSchema = z.looseObject({
  workspace_scope: z.enum(['isolated', 'shared']).optional(),
  progress_notifications: z.boolean().optional(),
  notifications: z.looseObject({ mode: z.enum(['direct', 'leader']).optional() }).optional(),
});
/** These say who may use a team. Ignoring one would let in whom it means to keep out. */
const ACCESS_LISTS = ['allow_user_ids', 'deny_user_ids', 'allow_channels', 'deny_channels'];

function changesOf(settings: z.infer<typeof settingsSchema> = {}): {
  changes: TeamChanges;
  warnings: string[];
} {
  const { workspace_scope, progress_notifications: on, notifications, version, ...rest } = settings;
  const guard = ACCESS_LISTS.find((key) => [rest[key] ?? []].flat().length > 0);
  if (guard)
    throw new Problem(
      'invalid',
      `settings.${guard} is not kept here. Use a channel's allow_from, or a human's reach.`,
    );
  return {
    changes: {
      workspace_scope,
      progress: on === false ? 'off' : (notifications?.mode ?? (on ? 'direct' : undefined)),
    },
    warnings: Object.keys(rest).map((key) => `settings.${key} means nothing in Convoke, and is ignored.`),
  };
}

const wireTeam = (team: Team) => ({
  id: team.id ?? team.name,
  name: team.name,
  description: team.description,
  status: 'active',
  lead_agent_id: viewOfAgent(team, leadOf(team)).id,
  lead_agent_key: leadOf(team).name,
  settings: {
    workspace_scope: team.workspace.scope,
    progress_notifications: team.progress !== 'off',
    notifications: { mode: team.progress === 'leader' ? 'leader' : 'direct' },
  },
});

export async function teamFor(teams: Teams, human: Principal, id: string): Promise<Team> {
  const team = (await teams.organisation()).team(id);
  if (!reaches(human, team.name)) throw outOfReach(human, `Team "${id}"`);
  return team;
}

export function teamMethods(teams: Teams): Record<string, Method> {
  const change = async (
    { human }: Call,
    id: string,
    action: string,
    changes: (team: Team) => TeamChanges,
  ) => {
    const { name } = await teamFor(teams, human, id);
    await teams.edit(human.name, action, name, (organisation) =>
      organisation.compose(name, changes(organisation.team(name))),
    );
    return { ok: true };
  };
  const namesIn = (team: Team) => team.agents.map(({ name }) => name);

  return {
    'teams.list': method('viewer', z.object({}), async (_, { human }) => {
      const visible = (await teams.organisation()).all.filter(
        ({ name }) => name !== MANAGER_TEAM && reaches(human, name),
      );
      return { teams: visible.map(wireTeam), count: visible.length };
    }),
    'teams.create': method(
      'admin',
      z.object({ ...newTeamSchema.shape, settings: settingsSchema.optional() }),
      async ({ settings, ...fields }, { human }) => {
        const { changes, warnings } = changesOf(settings);
        return { team: wireTeam(await createTeam(teams, human.name, { ...changes, ...fields })), warnings };
      },
    ),
    'teams.get': method('viewer', teamParams, async ({ teamId }, { human }) => {
      const team = await teamFor(teams, human, teamId);
      const members = team.agents.map((agent) => viewOfAgent(team, agent));
      return {
        team: wireTeam(team),
        members: members.map(({ id, agent_key, display_name, leads }) => ({
          agent_id: id,
          agent_key,
          display_name,
          role: leads ? 'lead' : 'member',
        })),
      };
    }),
    'teams.update': method(
      'admin',
      teamParams.extend({ settings: settingsSchema.optional(), description: z.string().optional() }),
      async ({ teamId, settings, description }, call) => {
        const { changes, warnings } = changesOf(settings);
        return {
          ...(await change(call, teamId, 'team.update', () => ({ ...changes, description }))),
          warnings,
        };
      },
    ),
    'teams.delete': method('admin', teamParams, async ({ teamId }, { human }) => {
      const { name } = await teamFor(teams, human, teamId);
      await teams.edit(human.name, 'team.delete', name, (organisation) => organisation.removeTeam(name));
      return { ok: true };
    }),
    'teams.members.add': method('admin', teamParams.extend({ agent: idSchema }), ({ teamId, agent }, call) =>
      change(call, teamId, 'team.add_member', (team) => ({ members: [...namesIn(team), agent] })),
    ),
    'teams.members.remove': method(
      'admin',
      teamParams.extend({ agentId: idSchema }),
      ({ teamId, agentId }, call) =>
        change(call, teamId, 'team.remove_member', (team) => {
          const { agent } = agentNamed([team], agentId.replace(`${team.name}/`, ''));
          if (agent === leadOf(team)) throw new Problem('conflict', "A team's lead cannot be removed.");
          return { members: namesIn(team).filter((name) => name !== agent.name) };
        }),
    ),
  };
}
