import { Problem, taskHasEnded, type BoardCommand, type EventData } from '@convoke/contracts';
import { audit } from '../access/audit';
import { halts, type Actor } from '../actors/actors';
import type { Delegate } from '../actors/delegates';
import { playbacks } from '../runs/replays';
import { pendingRetries } from '../runs/retries';
import { assigneeFor } from './assignees';
import { unblock } from './blockers';
import type { Board } from './board';
import { dependenciesNamed, dependOn, isUnstarted, refuseCycle } from './dependencies';
import { dispatch, setStatus } from './dispatch';
import { end, fail, takeAway } from './ending';
import { rememberEffects } from './retry/effects';
import { describeTask, type Task } from './tasks';
import { indexTask, refuseCopy, taskNamed } from './titles';

const refuse = (message: string) => new Problem('conflict', message);

/** Starts a task afresh, with its present assignee or another. Its evidence stays. */
export async function reassign(board: Board, task: Task, to?: Delegate): Promise<void> {
  await takeAway(board, task, `${task.id} was reassigned`);
  if (to) Object.assign(task, { team: to.team.name, assigned_to: to.agent.name } satisfies Partial<Task>);
  Object.assign(task, { attempts: 0, blockers: 0, submitted: null, ended_at: null } satisfies Partial<Task>);
  if (!task.reviews) await indexTask(board, task);
  await dispatch(board, task);
}

/** `update_task`. Everything is checked before anything changes. */
export async function update(
  board: Board,
  actor: Actor,
  command: BoardCommand & { type: 'update' },
): Promise<string> {
  const task = await taskNamed(board, actor.id, command.task);
  const { status, reason } = command;
  if (task.status === 'completed')
    throw refuse(`${task.id} is completed. Create a new task for further work.`);
  if (status === 'completed' || status === 'in_review')
    throw refuse('a task completes only when its assignee submits a result that passes its checks.');

  if (status === 'cancelled' || status === 'failed' || status === 'blocked') {
    if (taskHasEnded(task.status)) throw refuse(`${task.id} has already ended as ${task.status}.`);
    await stop(board, task, status, reason || `${status} by ${actor.agent}`);
    return describeTask(task);
  }

  const named = command.assignee ? await assigneeFor(board, task, command.assignee) : undefined;
  const to =
    named && (named.team.name !== task.team || named.agent.name !== task.assigned_to) ? named : undefined;
  const stands = taskHasEnded(task.status) || task.status === 'blocked';
  const restarts = to !== undefined || (stands && (status !== undefined || named !== undefined));
  const dependencies =
    command.dependencies && (await dependenciesNamed(board, actor.id, command.dependencies));
  const rewires =
    dependencies !== undefined && dependencies.map(({ id }) => id).join() !== task.dependencies.join();
  if (rewires && !isUnstarted(task) && !restarts)
    throw refuse(`${task.id} has started, so its dependencies cannot change.`);
  if (rewires) await refuseCycle(board, task, dependencies);
  if (restarts)
    await refuseCopy(board, { ...task, ...(to && { team: to.team.name, assigned_to: to.agent.name }) });

  if (rewires) await dependOn(board, task, dependencies);
  if (restarts && !to && !rewires && task.blocked_by === 'worker')
    await unblock(board, task, `${actor.agent} says to go on. ${reason ?? ''}`.trim());
  else if (restarts || rewires) await reassign(board, task, to);
  return describeTask(task);
}

async function stop(
  board: Board,
  task: Task,
  status: 'cancelled' | 'failed' | 'blocked',
  reason: string,
): Promise<void> {
  if (status === 'failed') return fail(board, task, reason);
  if (status === 'cancelled') await end(board, task, status, reason);
  else {
    await takeAway(board, task, reason);
    await setStatus(board, task, status, reason, 'delegator');
  }
  if (task.call_id) board.report(task, describeTask(task), true);
}

/** `claim_task`. The board takes one change at a time, so of two claims one is refused. */
export async function claim(board: Board, actor: Actor, name: string): Promise<string> {
  const task = await taskNamed(board, (await board.task(actor.task as string)).delegator.id, name);
  if (task.assigned_to || !isUnstarted(task)) throw refuse(`it cannot be claimed: ${describeTask(task)}.`);
  await reassign(board, task, await assigneeFor(board, task, actor.agent));
  return `You claimed ${task.id}. It is done separately, so finish your present task.`;
}

/** A human has a task that came to nothing start again. */
export async function retryTask(
  board: Board,
  { task: id, by }: EventData<'task.retry_requested'>,
  effects: Set<string>,
): Promise<void> {
  const { change, run } = board;
  if (board.concluded) throw refuse(`${run.id} has just ended. Retry it again to have it go on.`);
  if (await change.get(pendingRetries(run.id)))
    throw refuse(`${run.id} is being prepared for a retry. Try again once it goes on.`);
  rememberEffects(change, effects);
  const task = await board.find(id);
  if (!task || task.reviews) throw new Problem('not_found', `${run.id} has no task ${id} to retry.`);
  if (!['failed', 'cancelled', 'blocked'].includes(task.status))
    throw refuse(`${id} is ${task.status}. Only a failed, cancelled or blocked task can be retried.`);
  if (await change.get(halts(run.id, task.delegator.id)))
    throw refuse(`${id} belongs to ${task.parent}, which has moved on. Retry that.`);
  await reassign(board, task);
  await auditUnlessPlayed(board, by, 'task.retry', id);
}

/** A human ends a task. Its delegator is told, since it may be waiting for it. */
export async function cancelTask(board: Board, id: string, by: string): Promise<void> {
  const task = await board.find(id);
  if (!task) throw new Problem('not_found', `${board.run.id} has no task ${id}.`);
  if (taskHasEnded(task.status)) throw refuse(`${id} has already ended as ${task.status}.`);
  if (task.reviews) await fail(board, task, `Cancelled by ${by}`);
  else await end(board, task, 'cancelled', `Cancelled by ${by}`);
  board.report(task, describeTask(task), true);
  await auditUnlessPlayed(board, by, 'task.cancel', id);
}

/** What a human did in a recorded run is not done again by its replay. */
async function auditUnlessPlayed({ change }: Board, by: string, action: string, task: string): Promise<void> {
  if (!(await change.peek(playbacks(change.space)))) audit(change, by, action, task);
}
