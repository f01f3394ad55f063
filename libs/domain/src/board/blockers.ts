import { clip, Problem } from '@convoke/contracts';
import { acknowledge } from './acknowledging';
import type { Board } from './board';
import { dispatch, leavePlace, setStatus } from './dispatch';
import { fail } from './ending';
import { deadlineOf, type Task } from './tasks';

const MAX_BLOCKERS = 5;
const MAX_REASON_CHARS = 2000;

/** `report_blocked`. The call stays open, so the assignee costs nothing until someone helps. */
export async function reportBlocker(
  board: Board,
  task: Task,
  callId: string | null,
  said: string,
): Promise<void> {
  acknowledge(board, task);
  if (task.status !== 'in_progress') throw new Problem('conflict', `the task is ${task.status}.`);
  const reason = clip(said, MAX_REASON_CHARS);
  if (++task.blockers > MAX_BLOCKERS)
    return fail(board, task, `it was blocked more than ${MAX_BLOCKERS} times. The last time: ${reason}`);
  await hold(board, task, callId, reason, 'worker');
  board.change.emit('run.notice', {
    task: task.id,
    text: `${task.assigned_to} is blocked on "${task.title}": ${reason}`,
  });
  const choices =
    'Send help with message_teammate, reassign or cancel it with update_task, or finish and report the blocker.';
  board.report(task, `${task.assigned_to} is blocked on ${task.id}: ${reason}\n${choices}`, true);
}

/** Has an assignee wait for its delegator, with no place and no deadline. */
export async function hold(
  board: Board,
  task: Task,
  callId: string | null,
  reason: string,
  by: 'worker' | 'plan',
): Promise<void> {
  task.held_call = callId;
  board.change.unschedule(deadlineOf(board.run.id, task.id));
  await leavePlace(board, task);
  await setStatus(board, task, 'blocked', reason, by);
}

/** Has a blocked assignee go on where it stood, with `help` as the result of its call. */
export function unblock(board: Board, task: Task, help: string): Promise<void> {
  task.resume_with = help;
  return dispatch(board, task);
}
