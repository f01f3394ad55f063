import type { Change } from '@convoke/bus';
import { durationMs, type Run, type Snapshot } from '@convoke/contracts';
import { teamIn } from '../runs/runs';
import { writeTaskFiles } from '../workspaces/workspaces';
import type { Board } from './board';
import { announceTask, deadlineOf, tasks, type Task } from './tasks';

/** Starts an assigned task's progress deadline. Nothing else on the board follows from this change of status. */
function markAcknowledged(change: Change, snapshot: Snapshot, task: Task): void {
  task.acknowledged_at = change.nowIso;
  Object.assign(task, { status: 'in_progress', reason: null, blocked_by: null } satisfies Partial<Task>);
  change.schedule(
    deadlineOf(change.space, task.id),
    durationMs(teamIn(snapshot, task.team).deadlines.progress),
  );
}

/** For an assignee's own first commit. It does nothing, and returns false, unless the task is `assigned` to that actor. */
export async function acknowledgeTask(
  change: Change,
  run: Run,
  snapshot: Snapshot,
  taskId: string,
  actorId: string,
): Promise<boolean> {
  const task = await change.get(tasks(run.id, taskId));
  if (task?.status !== 'assigned' || task.actor?.id !== actorId) return false;
  markAcknowledged(change, snapshot, task);
  change.put(tasks(run.id, taskId), task);
  writeTaskFiles(change, announceTask(change, run, task));
  return true;
}

/** The `acknowledge` command, which any other word from the assignee implies. */
export function acknowledge(board: Board, task: Task): void {
  if (task.status !== 'assigned') return;
  markAcknowledged(board.change, board.snapshot, task);
  board.announce(task);
}
