import { leadOf, listOf, MANAGER_TEAM, Problem } from '@convoke/contracts';
import { actors, kindOf } from '../actors/actors';
import { delegatesOf, matchesTool, type Delegate } from '../actors/delegates';
import { teamIn } from '../runs/runs';
import type { Board } from './board';
import type { Task } from './tasks';
import { teammateFor } from './teammates/turns';

export const sameName = (a: string, b: string): boolean =>
  a.toLowerCase() === b.trim().replace(/^@/, '').toLowerCase();

export const chainLink = (team: string, agent: string): string => `${team}/${agent}`;

/** Follows one of the delegator's links, or says where to turn instead. */
export function delegateNamed({ snapshot }: Board, delegator: Task['delegator'], name: string): Delegate {
  const delegates = delegatesOf(snapshot, delegator);
  const found =
    delegates.find((each) => sameName(each.name, name)) ??
    only(delegates.filter(({ agent }) => sameName(agent.name, name)));
  if (found) return found;
  refuseTeamMember({ snapshot }, delegator, name);
  throw new Problem(
    'invalid',
    `"${name}" is not someone you can give work to. Choose from: ${
      listOf(
        delegates.map((each) => each.name),
        50,
      ) || 'nobody'
    }.`,
  );
}

const only = <T>(found: T[]) => (found.length === 1 ? found[0] : undefined);

/** The Manager reaches a team only through its lead. */
export function refuseTeamMember(
  { snapshot }: Pick<Board, 'snapshot'>,
  asker: { kind: string },
  name: string,
): void {
  if (asker.kind !== 'manager') return;
  for (const team of snapshot.teams.filter((each) => each.name !== MANAGER_TEAM)) {
    const lead = leadOf(team);
    const member = team.agents.find(
      (agent) =>
        agent !== lead && (sameName(agent.name, name) || sameName(chainLink(team.name, agent.name), name)),
    );
    if (member)
      throw new Problem(
        'forbidden',
        `${member.name} is a member of team "${team.name}". Go through its lead, ${lead.name}, by addressing "${team.name}".`,
      );
  }
}

/** Why this teammate may not have this task, if it may not. */
export async function objectionTo(
  board: Board,
  task: Pick<Task, 'delegator' | 'chain' | 'check' | 'reviewer'>,
  { name, team, agent }: Delegate,
): Promise<string | undefined> {
  const { delegator } = task;
  if (task.chain.includes(chainLink(team.name, agent.name)))
    return `that would be a cycle: this work came to you from ${name}.`;
  if (task.reviewer === name) return `${name} cannot review its own work. Name another reviewer, or none.`;
  const skills = board.snapshot.skills?.find((each) => each.team === team.name);
  const lacking = skills?.fault ?? skills?.worker_faults?.find(([worker]) => worker === agent.name)?.[1];
  if (lacking) return `${name} cannot work without its skills. ${lacking}`;
  if (
    (await teammateFor(board, { team: team.name, assigned_to: agent.name, reviews: null }))?.status ===
    'shut down'
  )
    return `${name} is shut down.`;
  const leads = kindOf(team, agent) !== 'worker';
  if (task.check && (leads || !matchesTool(agent.allowed_tools, 'run_command'))) {
    const advice = leads
      ? 'Put the check in the text of the task, for the lead to set.'
      : 'Leave out "check", or choose a teammate who can run commands.';
    return `${name} may not run commands, so it cannot be given a check. ${advice}`;
  }
  const { stages } = teamIn(board.snapshot, delegator.team);
  if (stages.length === 0 || delegator.kind === 'worker') return undefined;
  const stage = stages[(await board.change.peek(actors(board.run.id, delegator.id)))?.plan.stage ?? 0];
  if (!stage || stage.agents.length === 0 || stage.agents.includes(name)) return undefined;
  return `${name} does not work in stage "${stage.name}". These do: ${stage.agents.join(', ')}.`;
}

export async function assigneeFor(
  board: Board,
  task: Pick<Task, 'delegator' | 'chain' | 'check' | 'reviewer'>,
  name: string,
): Promise<Delegate> {
  const delegate = delegateNamed(board, task.delegator, name);
  const objection = await objectionTo(board, task, delegate);
  if (objection) throw new Problem('invalid', objection);
  return delegate;
}
