import type { Change } from '@convoke/bus';
import { Problem, TOP_ACTOR, type Run } from '@convoke/contracts';
import { tasks } from '../board/tasks';
import { agentIn, conclusions, snapshots, teamIn } from '../runs/runs';
import { halts, kindOf, type ActorAddress } from './actors';
import { deliver } from './inbox';

export interface Addressee extends ActorAddress {
  team: string;
  agent: string;
}

/** The actors that `to` names: a task's, or all of one agent's. Without `to`, the top agent's. */
export async function addressees(change: Change, run: Run, to?: string): Promise<Addressee[]> {
  if (to === undefined || to.toLowerCase() === run.agent.toLowerCase()) {
    const team = teamIn((await change.peek(snapshots(run.id))) ?? { teams: [] }, run.team);
    return [
      { id: TOP_ACTOR, kind: kindOf(team, agentIn(team, run.agent)), team: run.team, agent: run.agent },
    ];
  }
  const found = (await change.peekAll(tasks)).flatMap(({ id, team, assigned_to: agent, actor }) =>
    actor && agent && (id === to || agent.toLowerCase() === to.toLowerCase())
      ? [{ ...actor, team, agent }]
      : [],
  );
  if (found.length > 0) return found;
  throw new Problem(
    'conflict',
    `Nobody called "${to}" is at work in ${run.id}. Name a working agent or its task, or leave the name out to reach ${run.agent}.`,
  );
}

/** Puts a human's message in an inbox, guarded so that it cannot arrive after the reader has finished. */
export async function steer(change: Change, to: ActorAddress, from: string, text: string): Promise<void> {
  const run = change.space;
  if (await change.get(conclusions(run)))
    throw new Problem('conflict', `${run} has ended. Start a new run in its conversation.`);
  if (await change.get(halts(run, to.id)))
    throw new Problem(
      'conflict',
      to.id === TOP_ACTOR
        ? `${run} is being prepared for its retry. Write again once it goes on.`
        : 'That task has just ended. Write to the top agent.',
    );
  deliver(change, to, { type: 'human message', from, text });
  change.emit('run.steered', { by: from, actor: to.id, text });
}
