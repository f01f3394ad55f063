import { clipMiddle, taskHasEnded } from '@convoke/contracts';
import { MAX_REASON_CHARS } from '../acceptance/rejection';
import { actors, halts, wakeIfPolling } from '../actors/actors';
import type { Board } from './board';
import { leavePlace, setStatus, yieldTurn } from './dispatch';
import { deadlineOf, delegationCounts, RUN_ENDED, type Task } from './tasks';
import { waitTimerOf } from './waiting';

/** Takes a task from whoever has it, with its review and all that was delegated under it. */
export async function takeAway(board: Board, task: Task, why: string): Promise<void> {
  const { change, run } = board;
  const { actor, review_task: review } = task;
  task.actor = task.review_task = task.held_call = task.resume_with = null;
  change.unschedule(deadlineOf(board.run.id, task.id));
  if (review && !taskHasEnded((await board.task(review)).status))
    await end(board, await board.task(review), 'cancelled', why);
  if (actor && !board.concluded) {
    change.put(halts(run.id, actor.id), { reason: why, at: change.nowIso });
    change.halt(actor.id);
    change.unschedule(waitTimerOf(board.run.id, actor.id));
    // Guarded, so that the actor cannot ask for an approval in between that nobody would then withdraw.
    const record = await change.get(actors(run.id, actor.id));
    wakeIfPolling(change, record);
    for (const { state, approval } of record?.calls ?? []) {
      if (state === 'asked' && approval) change.emit('approval.withdrawn', { id: approval.id });
    }
    if ((await change.get(delegationCounts(run.id, actor.id))) || (await board.countsOf(actor.id)).open > 0)
      await close(board, ({ delegator }) => delegator.id === actor.id, why);
  }
  await leavePlace(board, task);
  await yieldTurn(board, task);
}

export async function end(
  board: Board,
  task: Task,
  status: 'completed' | 'failed' | 'cancelled',
  reason: string | null,
): Promise<void> {
  await takeAway(board, task, `${task.id} ${status === 'cancelled' ? 'was cancelled' : status}`);
  task.ended_at = board.change.nowIso;
  await setStatus(board, task, status, reason && clipMiddle(reason, MAX_REASON_CHARS));
}

export async function fail(board: Board, task: Task, reason: string): Promise<void> {
  await end(board, task, 'failed', reason);
  const dependents =
    task.dependents.length > 0
      ? `\nThe tasks that depend on it are blocked: ${task.dependents.slice(0, 20).join(', ')}`
      : '';
  board.report(
    task,
    `${task.id} "${task.title}" (${task.assigned_to}) failed: ${task.reason}${dependents}`,
    true,
  );
  const reviewed = task.reviews ? await board.task(task.reviews) : undefined;
  if (reviewed?.review_task === task.id)
    await fail(board, reviewed, `it could not be reviewed: ${task.reason}`);
}

/** Pending tasks go first, so that none starts in a place that another has just left. A blocker stays on show. */
async function close(board: Board, belongs: (task: Task) => boolean, why: string): Promise<void> {
  const open = (await board.all()).filter((task) => belongs(task) && !taskHasEnded(task.status));
  const blocked = new Set(open.filter(({ status }) => status === 'blocked').map(({ id }) => id));
  for (const { id } of open.sort((a, b) => Number(b.status === 'pending') - Number(a.status === 'pending'))) {
    const task = await board.task(id);
    if (blocked.has(id)) await takeAway(board, task, why);
    else if (!taskHasEnded(task.status)) await end(board, task, 'cancelled', why);
  }
}

export const closeBoard = (board: Board): Promise<void> => close(board, () => true, RUN_ENDED);
