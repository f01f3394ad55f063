import {
  agentSchema,
  hasLeadRole,
  oneLine,
  Problem,
  taskOrderSchema,
  type Agent,
  type BoardCommand,
  type GitResult,
  type Team,
} from '@convoke/contracts';
import { actors, type Actor } from '../../actors/actors';
import { ANY_TEAMMATE, grantSkills, skillsOf } from '../../definitions/skills';
import { agentIn, snapshots, teamIn } from '../../runs/runs';
import { objectionTo, sameName } from '../assignees';
import type { Board } from '../board';
import { addTask } from '../creation';
import { end } from '../ending';
import { describeTask } from '../tasks';
import { saveTeammate, teammates, type Teammate } from './teammates';

const MAX_TEAMMATES = 32;
const MAX_WAKES = 20;

/** The teammates of one lead that have a worktree: the one that is named, or else all. */
export async function teammatesOf(board: Board, lead: Actor, name?: string): Promise<Teammate[]> {
  const { change, run } = board;
  const own: Teammate[] = [];
  for (const each of await change.peekAll(teammates)) {
    const teammate = await change.require(teammates(run.id, each.name));
    if (teammate.lead === lead.id && teammate.status !== 'removed') own.push(teammate);
  }
  own.sort((a, b) => a.name.localeCompare(b.name));
  const named = own.filter((each) => name === undefined || sameName(each.name, name));
  if (named.length > 0 || name === undefined) return named;
  throw new Problem(
    'not_found',
    `you have spawned no teammate "${name}". Yours are: ${own.map((each) => each.name).join(', ') || 'none'}.`,
  );
}

/** `spawn_teammate`. The call is answered when a runner has made the worktree. */
export async function spawnTeammate(
  board: Board,
  lead: Actor,
  callId: string,
  order: BoardCommand & { type: 'spawn' },
): Promise<void> {
  const { change, run } = board;
  const snapshot = await change.require(snapshots(run.id));
  const team = teamIn(snapshot, lead.team);
  const member = team.agents.find(({ name }) => sameName(name, order.name));
  const agent = member ?? defineTeammate(team, lead, order);
  const earlier = await change.get(teammates(run.id, agent.name));
  if (agent.name === lead.agent || (earlier && earlier.status !== 'removed'))
    throw new Problem(
      'conflict',
      `there already is a teammate called "${agent.name}". Give it a task, or choose another name.`,
    );
  if ((await change.peekAll(teammates)).filter(({ status }) => status !== 'removed').length >= MAX_TEAMMATES)
    throw new Problem('too_large', `a run may have ${MAX_TEAMMATES} teammates at once.`);
  const objection = await objectionTo(
    board,
    { delegator: lead, chain: [], check: null, reviewer: null },
    { name: agent.name, team, agent },
  );
  if (objection) throw new Problem('invalid', objection);

  if (!member) {
    team.agents.push(agent);
    grantSkills(snapshot, team.name, agent.name, skillsOf(snapshot, team.name, ANY_TEAMMATE));
    change.put(snapshots(run.id), { ...snapshot, added: [...(snapshot.added ?? []), agent.name] });
  }
  saveTeammate(board, {
    name: agent.name,
    team: team.name,
    lead: lead.id,
    prompt: order.prompt,
    status: 'starting',
    task: null,
    queue: [],
    actor: null,
    plan_required: order.require_plan_approval,
    resolving: null,
    wakes: 0,
  });
  change.emit('git.requested', {
    actor: lead.id,
    call_id: callId,
    job: { type: 'fork', worktree: agent.name },
  });
}

function defineTeammate(team: Team, lead: Actor, { name, role }: BoardCommand & { type: 'spawn' }): Agent {
  const model = team.teammates?.model ?? team.models.default_model ?? agentIn(team, lead.agent).model;
  const agent = agentSchema.parse({ ...team.teammates, ...(role && { role }), name, model });
  return hasLeadRole(agent) ? { ...agent, role: 'worker' } : agent;
}

/** Gives a teammate a task in its lead's name, and returns the task's id. */
export async function giveTask(
  board: Board,
  teammate: Teammate,
  title: string,
  description: string,
): Promise<string> {
  const lead = await board.change.peek(actors(board.run.id, teammate.lead));
  const order = taskOrderSchema.parse({ title: oneLine(title, 100), description, assignee: teammate.name });
  return (await addTask(board, lead as Actor, order, null)).id;
}

export async function finishSpawn(board: Board, name: string, result: GitResult): Promise<string> {
  const teammate = await board.change.require(teammates(board.run.id, name));
  saveTeammate(board, { ...teammate, status: result.failed ? 'removed' : 'active' });
  if (result.failed) return `${name} was not started: ${result.output}`;
  const task = await giveTask(board, teammate, teammate.prompt, teammate.prompt);
  return `Spawned ${name}, with a worktree of its own. It works on your prompt as ${task}.`;
}

/** A message to a teammate on standby becomes its next task. */
export async function wakeTeammate(
  board: Board,
  teammate: Teammate,
  from: string,
  text: string,
): Promise<string> {
  if (teammate.wakes >= MAX_WAKES)
    throw new Problem(
      'conflict',
      `messages have woken ${teammate.name} ${MAX_WAKES} times. Its lead must give it a task.`,
    );
  saveTeammate(board, { ...teammate, wakes: teammate.wakes + 1 });
  const task = await giveTask(board, teammate, `Message from teammate ${from}`, text);
  board.change.emit('agent.messaged', { from, to: teammate.name, text });
  return `${teammate.name} was on standby, and takes up your message as ${task}.`;
}

/** Cancels its tasks. Its worktree stays. */
export async function shutDown(board: Board, teammate: Teammate, reason: string): Promise<string> {
  saveTeammate(board, { ...teammate, status: 'shut down', task: null, queue: [] });
  for (const id of [...teammate.queue, ...(teammate.task ? [teammate.task] : [])]) {
    const task = await board.task(id);
    await end(board, task, 'cancelled', reason);
    if (task.call_id) board.report(task, describeTask(task), true);
  }
  return `${teammate.name} is shut down. Its work can still be merged.`;
}
