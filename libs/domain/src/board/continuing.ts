import { Problem, taskHasEnded } from '@convoke/contracts';
import { actors, type Actor } from '../actors/actors';
import type { Board } from './board';
import { describeTask, type Task } from './tasks';
import { taskNamed } from './titles';

/** Has a new task go on with the history of an earlier one, or of the latest task that has gone on with that. */
export async function continueFrom(
  board: Board,
  task: Task,
  name: string,
  dependencies: Task[],
): Promise<void> {
  let earlier = await taskNamed(board, task.delegator.id, name);
  while (earlier.continued_by) earlier = await board.task(earlier.continued_by);
  if (earlier.team !== task.team || earlier.assigned_to !== task.assigned_to)
    throw new Problem(
      'invalid',
      `continue_from must name a task of the same teammate, and this is ${describeTask(earlier)}.`,
    );
  if (!taskHasEnded(earlier.status) && !dependencies.some(({ id }) => id === earlier.id))
    throw new Problem(
      'conflict',
      `continue_from must name a task that has ended, or one of the dependencies, and this is ${describeTask(earlier)}.`,
    );
  earlier.continued_by = task.id;
  task.continues = earlier.id;
}

/** What the first actor of such a task takes over. A retry starts afresh, so no two actors write one transcript. */
export async function historyToContinue(
  board: Board,
  task: Task,
): Promise<Pick<Actor, 'thread' | 'steps' | 'history_from'> | undefined> {
  const earlier = task.continues && task.assignments.length === 1 && (await board.task(task.continues));
  const assignment = earlier && !earlier.actor && earlier.assignments.at(-1);
  if (!assignment || assignment.agent !== task.assigned_to) return undefined;
  const last = await board.change.get(actors(board.run.id, assignment.actor));
  return last?.team === task.team
    ? { thread: last.thread, steps: last.steps, history_from: last.history_from }
    : undefined;
}
