import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, SYSTEM, type Deleted, type Dependent } from '@convoke/contracts';
import { approvals } from '@convoke/domain/approvals';
import { teamKey } from '@convoke/domain/conversations';
import { identified, schedules, type Definitions, type Draft } from '@convoke/domain/definitions';
import { withModels } from '@convoke/teams';
import { heads } from '../conversations/stored-workspaces';
import { liveWorkOf } from './live-work';
import { deliversTo, isOrphaned, removedAgents, removedChannels, removedWorkers } from './removals';

const DELETED = 'is deleted';

const listed = (kind: Dependent['kind'], names: string[], outcome: string): Dependent[] =>
  names.map((name) => ({ kind, name, outcome }));

/** All that goes, moves or is left wanting because of what a draft deletes. */
export async function dependentsOf(bus: Bus, before: Definitions, draft: Draft): Promise<Dependent[]> {
  const gone = removedAgents(before, draft);
  const channels = removedChannels(before, draft);
  const isGone = <T extends { id: string }>(all: Map<string, T>, left: Map<string, T>) =>
    [...all.values()].filter(({ id }) => !left.has(id));
  const [providers, servers] = [
    isGone(before.records.providers, draft.records.providers),
    isGone(before.records.servers, draft.records.servers),
  ];
  const moved = before.members.filter(
    ({ team, agent }) =>
      !draft.records.teams.has(team.id) && draft.manager.definition.agents.includes(agent.id),
  );
  const planned =
    draft.deletedTeams.length + channels.length > 0 ? await bus.read.all(schedules, SYSTEM) : [];

  const found = [
    ...listed(
      'agent',
      gone.map(({ agent }) => agent.definition.name),
      DELETED,
    ),
    ...listed(
      'agent',
      moved.map(({ agent }) => agent.definition.name),
      'becomes standalone',
    ),
    ...(providers.length + servers.length > 0 ? agentsLeftWanting(before, draft) : []),
    ...gone.flatMap(({ agent: { definition } }) =>
      listed(
        'context_file',
        Object.keys(definition.context_files).map((file) => `${definition.name}/${file}`),
        DELETED,
      ),
    ),
    ...listed(
      'provider',
      providers.map(({ name }) => name),
      DELETED,
    ),
    ...listed(
      'mcp_server',
      servers.map(({ definition }) => definition.name),
      DELETED,
    ),
    ...listed('channel', channels, DELETED),
    ...channelsSentHome(before, draft),
    ...planned.flatMap((schedule) =>
      isOrphaned(schedule, draft)
        ? listed('schedule', [schedule.name], DELETED)
        : listed(
            'schedule',
            deliversTo(schedule, channels) ? [schedule.name] : [],
            'no longer delivers to a chat',
          ),
    ),
  ];
  for (const name of draft.deletedTeams) {
    const stored = before.findTeam(name);
    if (!stored) continue;
    const team = await identified(bus, before.compose(stored));
    found.push(...(await workOf(bus, { team: name, uid: team.uid })));
    if (team.memory) found.push(...listed('memory', [name], DELETED));
    if (await bus.read.get(heads(teamKey(team))))
      found.push(...listed('shared_files', [name], 'are deleted'));
  }
  const { uid } = await identified(bus, before.compose(before.manager));
  for (const worker of removedWorkers(before, draft))
    found.push(...(await workOf(bus, { team: MANAGER_TEAM, uid, worker })));
  return found;
}

/** The channels of files that had been moved to someone who is now gone. */
function channelsSentHome(before: Definitions, draft: Draft): Dependent[] {
  const earlier = before.fileChannels;
  return draft.fileChannels.flatMap(({ name, team }) =>
    !draft.boundChannels.has(name.toLowerCase()) &&
    earlier.some((each) => each.name === name && each.team !== team)
      ? listed('channel', [name], `goes back to team "${team}"`)
      : [],
  );
}

async function workOf(bus: Bus, deleted: Deleted): Promise<Dependent[]> {
  const found: Dependent[] = [];
  for (const { run, tasks } of await liveWorkOf(bus, deleted)) {
    const waiting = (await bus.read.all(approvals, run.id)).filter(
      ({ status, team, agent }) =>
        status === 'pending' && team === deleted.team && agent === (deleted.worker ?? agent),
    );
    found.push(
      ...listed('run', [run.id], tasks ? `goes on without ${tasks.join(', ')}` : 'is cancelled'),
      ...listed(
        'approval',
        waiting.map(({ id }) => id),
        'is withdrawn',
      ),
    );
  }
  return found;
}

/** The agents that stay, and lose the provider of their model or an MCP server that they were granted. */
function agentsLeftWanting(before: Definitions, draft: Draft): Dependent[] {
  const meansIn = (definitions: Definitions) => {
    const { all } = definitions;
    return new Map(
      definitions.teams.flatMap((record) => {
        const team = withModels(definitions.compose(record), all, {});
        const spawned = team.teammates ? [{ ...team.teammates, name: `teammates of ${team.name}` }] : [];
        return [...team.agents, ...spawned].map(({ name, model = '', allowed_tools }, index) => {
          const [provider = ''] = model.split('/');
          const servers = team.mcp_servers.filter((each) =>
            allowed_tools.some((tool) => tool.startsWith(`${each.name}__`)),
          );
          const means = [
            ...(provider in team.models.providers ? [`provider "${provider}"`] : []),
            ...servers.map((each) => `MCP server "${each.name}"`),
          ];
          return [record.definition.agents[index] ?? `teammates of ${record.id}`, { name, means }] as const;
        });
      }),
    );
  };
  const after = meansIn(draft);
  return [...meansIn(before)].flatMap(([id, { name, means }]) =>
    means.flatMap((each) =>
      after.get(id)?.means.includes(each) === false ? listed('agent', [name], `loses ${each}`) : [],
    ),
  );
}
