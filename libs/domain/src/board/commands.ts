import { makesTask, Problem, type BoardCommand, type EventData } from '@convoke/contracts';
import { actors, halts, type Actor } from '../actors/actors';
import { SPEND } from '../budget/spend';
import { judge } from './acceptance';
import { acknowledge } from './acknowledging';
import { reportBlocker } from './blockers';
import type { Board } from './board';
import { createTask } from './creation';
import { fail } from './ending';
import { broadcast, message } from './messages';
import type { Task } from './tasks';
import { abortMerge, cleanUp, merge } from './teammates/merging';
import { judgePlan, submitPlan } from './teammates/plans';
import { shutDown, spawnTeammate, teammatesOf } from './teammates/roster';
import type { Teammate } from './teammates/teammates';
import { claim, update } from './updates';
import { beginWait } from './waiting';

/** Takes an actor's commands in order. One that is refused changes nothing, and its call gets the reason. */
export async function takeCommands(
  board: Board,
  { actor: id, commands }: EventData<'board.asked'>,
): Promise<void> {
  const { change, run } = board;
  const actor = await change.peek(actors(run.id, id));
  if (!actor) return;
  for (const { call_id, command } of commands) {
    try {
      if (await change.get(halts(run.id, id))) throw new Problem('conflict', 'this task is no longer yours.');
      const result = await take(board, actor, call_id, command);
      if (result !== undefined) board.answer(actor, call_id, result);
    } catch (error) {
      if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
      if (makesTask(command)) change.add(SPEND.delegations, -1);
      board.answer(actor, call_id, `Refused: ${error.message}`, true);
    }
  }
}

/** Returns the call's result, unless that is to come later. */
async function take(
  board: Board,
  actor: Actor,
  callId: string | null,
  command: BoardCommand,
): Promise<string | void> {
  const own = async (): Promise<Task> => {
    if (!actor.task) throw new Problem('invalid', 'you have no task.');
    return board.task(actor.task);
  };
  switch (command.type) {
    case 'create':
      return createTask(board, actor, command.order, command.wait ? callId : null);
    case 'update':
      return update(board, actor, command);
    case 'claim':
      return claim(board, actor, command.task);
    case 'message':
      return message(board, actor, command.to, command.text, callId === null);
    case 'broadcast':
      return broadcast(board, actor, command.text);
    case 'wait':
      return beginWait(board, actor, callId, command.timeout_ms);
    case 'acknowledge':
      return acknowledge(board, await own());
    case 'block':
      return reportBlocker(board, await own(), callId, command.reason);
    case 'submit':
      return judge(board, await own(), callId ?? '', command.submission);
    case 'fail':
      return fail(board, await own(), command.reason);
    case 'spawn':
      return spawnTeammate(board, actor, callId ?? '', command);
    case 'plan':
      return submitPlan(board, await own(), callId, command.plan);
    case 'judge plan':
      return judgePlan(board, actor, command);
    case 'shut down': {
      const [teammate] = await teammatesOf(board, actor, command.teammate);
      return shutDown(board, teammate as Teammate, command.reason || `${actor.agent} shut it down`);
    }
    case 'merge':
      return merge(board, actor, callId ?? '', command);
    case 'abort merge':
      return abortMerge(board, actor, callId ?? '', command);
    case 'clean up':
      return cleanUp(board, actor, callId ?? '', command);
  }
}
