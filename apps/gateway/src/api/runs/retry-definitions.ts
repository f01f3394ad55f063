import type { Bus } from '@convoke/bus';
import {
  agentSchema,
  hasLeadRole,
  leadOf,
  MANAGER_TEAM,
  Problem,
  TOP_ACTOR,
  type Agent,
  type Principal,
  type Run,
  type RunRequest,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { actors, kindOf } from '@convoke/domain/actors';
import { tasks } from '@convoke/domain/board';
import { identified } from '@convoke/domain/definitions';
import { snapshots, teamIn } from '@convoke/domain/runs';
import { repositories } from '@convoke/domain/workspaces';
import { withBoundWorker, withModel } from '@convoke/teams';
import type { Snapshots } from './snapshots';

/**
 * What an ended run goes on with: the definitions that a new request would get, so that what has been mended since
 * works, and what has been forbidden since stays so.
 */
export async function definitionsForRetry(
  bus: Bus,
  lookUp: Snapshots,
  human: Principal,
  run: Run,
  given: Pick<RunRequest, 'definition' | 'model'>,
): Promise<Snapshot> {
  const refuse = (why: string) => new Problem('conflict', `${run.id} cannot be retried: ${why}`);
  const earlier = await bus.read.get(snapshots(run.id));
  if (!earlier) throw new Problem('not_found', `${run.id} has just been deleted.`);
  const { asked, from_file, replay_of, added = [] } = earlier;
  const { definition, model = asked?.model } = given;
  if (!definition && (from_file ?? replay_of ?? !asked)) {
    if (human.role !== 'admin')
      throw new Problem(
        'forbidden',
        `${run.id} has its own copy of its team, so only an administrator may retry it. Ask again in its conversation.`,
      );
    if (!given.model) return earlier;
    const teams = earlier.teams.map((team) => withModel(team, model as string));
    return { ...earlier, teams, asked: asked && { ...asked, model } };
  }

  const whom = definition ? { definition } : { team: run.team, profile: asked?.profile };
  const request = { ...whom, model, agent: run.standalone ? run.agent : undefined };
  const target = await lookUp.targetOf(human, request, run.requester);
  const present = await Promise.all(target.snapshot.teams.map((team) => identified(bus, team)));
  const own = present[0] as Team;
  if (own.name !== run.team)
    throw refuse(`it belongs to team "${run.team}", and this team is "${own.name}".`);
  if (own.uid !== run.team_uid) throw refuse(`its team was deleted, and "${own.name}" is now another.`);
  const top = await bus.read.get(actors(run.id, TOP_ACTOR));
  const agent = own.agents.find(({ name }) => name === target.agent) as Agent;
  if (agent.name !== run.agent || (top && top.kind !== kindOf(own, agent)))
    throw refuse(
      `${run.agent} no longer has the same place in team "${own.name}". Ask again in its conversation.`,
    );

  const board = await bus.read.all(tasks, run.id);
  const isInUse = (team: Team, { name }: Agent) =>
    board.some((task) => task.team === team.name && [task.assigned_to, task.reviewer].includes(name));
  const teams = present.map((team) => {
    const before = earlier.teams.find(({ name, uid }) => name === team.name && uid === team.uid);
    if (!before) return team;
    let merged = { ...team, workspace: { ...team.workspace, scope: before.workspace.scope } };
    for (const each of before.agents) {
      if (team.agents.some(({ name }) => name === each.name)) continue;
      const isAdded = added.includes(each.name);
      if (isAdded && definition && team === own && team.name === MANAGER_TEAM && each.created_by)
        merged = withBoundWorker(withAgent(merged, each), each.name, own);
      else if (isAdded && team.teammates) merged = withAgent(merged, asTeammate(each, team));
      else if (isAdded || isInUse(team, each)) merged = withAgent(merged, former(each));
    }
    return merged;
  });
  for (const team of earlier.teams) {
    const isOnBoard = board.some((task) => task.team === team.name);
    const namesake = teams.find(({ name }) => name === team.name);
    if (isOnBoard && namesake && namesake.uid !== team.uid)
      throw refuse(`a team that worked in it was deleted, and "${team.name}" is now another.`);
    if (isOnBoard && !namesake) teams.push({ ...team, agents: team.agents.map(stopped), setup: undefined });
  }
  if (await bus.read.get(repositories(run.id))) {
    const { path, url, ref } = teamIn(earlier, run.team).repository ?? {};
    const team = teamIn({ teams }, run.team);
    team.repository = { ...team.repository, path, url, ref, push: Boolean(url && team.repository?.push) };
  }
  const { repository, first_task } = earlier;
  return { ...target.snapshot, teams, added, repository, first_task, replay_of };
}

const withAgent = (team: Team, agent: Agent): Team => ({ ...team, agents: [...team.agents, agent] });

const stopped = (agent: Agent): Agent => ({ ...agent, state: 'stopped' });

/** The board still names an agent that has left its team, but gives it no work. */
const former = (agent: Agent): Agent => ({
  ...stopped(agent),
  role: hasLeadRole(agent) ? 'worker' : agent.role,
});

function asTeammate({ name, role }: Agent, team: Team): Agent {
  const model = team.teammates?.model ?? team.models.default_model ?? leadOf(team).model;
  return agentSchema.parse({ ...team.teammates, name, role, model });
}
