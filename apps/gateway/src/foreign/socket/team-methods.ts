import {
  leadOf,
  MANAGER_TEAM,
  newTeamSchema,
  Problem,
  reaches,
  type DefinitionEdit,
  type Principal,
  type Team,
  type TeamChanges,
} from '@convoke/contracts';
import { z } from 'zod';
import { outOfReach } from '../../api/access/access';
import { idOfAgent } from '../../api/agents/agents';
import { Teams } from '../../api/teams/teams';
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
  lead_agent_id: idOfAgent(team, leadOf(team)),
  lead_agent_key: leadOf(team).name,
  settings: {
    workspace_scope: team.workspace.scope,
    progress_notifications: team.progress !== 'off',
    notifications: { mode: team.progress === 'leader' ? 'leader' : 'direct' },
  },
});

export async function teamFor(teams: Teams, human: Principal, id: string): Promise<Team> {
  const definitions = await teams.definitions();
  const team = definitions.compose(definitions.team(id));
  if (!reaches(human, team.name)) throw outOfReach(human, `Team "${id}"`);
  return team;
}

export function teamMethods(teams: Teams): Record<string, Method> {
  const change = async ({ human }: Call, action: string, edit: DefinitionEdit & { team: string }) => {
    await teams.edit(human.name, action, (await teamFor(teams, human, edit.team)).name, edit);
    return { ok: true };
  };

  return {
    'teams.list': method('viewer', z.object({}), async (_, { human }) => {
      const visible = (await teams.definitions()).all.filter(
        ({ name }) => name !== MANAGER_TEAM && reaches(human, name),
      );
      return { teams: visible.map(wireTeam), count: visible.length };
    }),
    'teams.create': method(
      'admin',
      z.object({ ...newTeamSchema.shape, settings: settingsSchema.optional() }),
      async ({ settings, name, ...fields }, { human }) => {
        const { changes, warnings } = changesOf(settings);
        await teams.edit(human.name, 'team.create', name, {
          edit: 'create_team',
          team: name,
          changes: { ...changes, ...fields },
        });
        return { team: wireTeam(await teamFor(teams, human, name)), warnings };
      },
    ),
    'teams.get': method('viewer', teamParams, async ({ teamId }, { human }) => {
      const team = await teamFor(teams, human, teamId);
      return {
        team: wireTeam(team),
        members: team.agents.map((agent) => ({
          agent_id: idOfAgent(team, agent),
          agent_key: agent.name,
          display_name: agent.display_name ?? agent.name,
          role: agent === leadOf(team) ? 'lead' : 'member',
        })),
      };
    }),
    'teams.update': method(
      'admin',
      teamParams.extend({ settings: settingsSchema.optional(), description: z.string().optional() }),
      async ({ teamId, settings, description }, call) => {
        const { changes, warnings } = changesOf(settings);
        return {
          ...(await change(call, 'team.update', {
            edit: 'change_team',
            team: teamId,
            changes: { ...changes, description },
          })),
          warnings,
        };
      },
    ),
    'teams.delete': method('admin', teamParams, ({ teamId }, call) =>
      change(call, 'team.delete', { edit: 'delete_team', team: teamId }),
    ),
    'teams.members.add': method('admin', teamParams.extend({ agent: idSchema }), ({ teamId, agent }, call) =>
      change(call, 'team.add_member', { edit: 'add_member', team: teamId, agent }),
    ),
    'teams.members.remove': method(
      'admin',
      teamParams.extend({ agentId: idSchema }),
      ({ teamId, agentId }, call) =>
        change(call, 'team.remove_member', { edit: 'remove_member', team: teamId, agent: agentId }),
    ),
  };
}
