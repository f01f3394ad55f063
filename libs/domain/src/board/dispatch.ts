import { durationMs, listOf, type TaskStatus } from '@convoke/contracts';
import { agentIn, teamIn } from '../runs/runs';
import { assign } from './assigning';
import type { Board } from './board';
import { followDependency, isStuck } from './dependencies';
import { passPlaceOn, takePlace } from './links';
import { resumeActor } from './resuming';
import { deadlineOf, describeTask, type Task } from './tasks';
import { saveTeammate } from './teammates/teammates';
import { takeTurn, teammateFor } from './teammates/turns';

/** The one way in which a task's status changes, since its dependents must follow. */
export async function setStatus(
  board: Board,
  task: Task,
  status: TaskStatus,
  reason: string | null = null,
  blockedBy: Task['blocked_by'] = null,
): Promise<void> {
  const wasStuck = isStuck(task.status);
  Object.assign(task, { status, reason, blocked_by: blockedBy } satisfies Partial<Task>);
  board.announce(task);
  if (board.concluded || (status !== 'completed' && wasStuck === isStuck(status))) return;
  for (const id of task.dependents) {
    const dependent = await board.task(id);
    if (followDependency(dependent, task.id, status)) await dispatch(board, dependent);
  }
}

/** Starts a task that is not at work, or has it wait for whatever it lacks. */
export async function dispatch(board: Board, task: Task): Promise<void> {
  const { snapshot } = board;
  const wait = (reason: string) => setStatus(board, task, 'pending', reason);
  if (task.stuck_on.length > 0)
    return setStatus(
      board,
      task,
      'blocked',
      `it depends on ${listOf(task.stuck_on, 5)}, which did not complete`,
      'dependency',
    );
  if (task.waits_for > 0) return wait('it waits for its dependencies');
  if (!task.assigned_to) return wait('it waits to be assigned or claimed');

  const teammate = await teammateFor(board, task);
  if (teammate?.status === 'shut down') {
    await setStatus(board, task, 'blocked', `${teammate.name} is shut down`, 'delegator');
    return board.report(task, describeTask(task), true);
  }
  if (teammate && !takeTurn(board, teammate, task)) return wait(`it is queued behind ${teammate.task}`);
  const limit = agentIn(teamIn(snapshot, task.team), task.assigned_to).max_concurrent;
  return (await takePlace(board, task, limit))
    ? begin(board, task)
    : wait(`it is queued: ${task.assigned_to} takes ${limit} at a time (max_concurrent)`);
}

/** Gives up a task's place on its link, and starts the first in the queue. */
export async function leavePlace(board: Board, task: Task): Promise<void> {
  const successor = await passPlaceOn(board, task);
  if (successor) await begin(board, successor);
}

/** Takes a task off its teammate, who goes on with the next that can start. */
export async function yieldTurn(board: Board, task: Task): Promise<void> {
  let teammate = board.concluded ? undefined : await teammateFor(board, task);
  if (!teammate) return;
  saveTeammate(board, {
    ...teammate,
    task: teammate.task === task.id ? null : teammate.task,
    queue: teammate.queue.filter((id) => id !== task.id),
  });
  while ((teammate = await teammateFor(board, task)) && !teammate.task && teammate.queue[0]) {
    saveTeammate(board, { ...teammate, queue: teammate.queue.slice(1) });
    await dispatch(board, await board.task(teammate.queue[0]));
  }
}

async function begin(board: Board, task: Task): Promise<void> {
  const { deadlines } = teamIn(board.snapshot, task.team);
  const timer = deadlineOf(board.run.id, task.id);
  const last = task.assignments.at(-1);
  if (task.actor) board.answer(task.actor, task.held_call, task.resume_with ?? 'Go on.');
  else if (task.resume_with && last) {
    const { id, kind } = await resumeActor(board, last.actor, task.resume_with);
    task.actor = { id, kind };
  }
  if (task.actor) {
    task.held_call = task.resume_with = null;
    board.change.schedule(timer, durationMs(deadlines.progress));
    return setStatus(board, task, 'in_progress');
  }
  await assign(board, task);
  board.change.schedule(timer, durationMs(deadlines.acknowledge));
  return setStatus(board, task, 'assigned');
}
