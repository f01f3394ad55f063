import { Problem, type TaskStatus } from '@convoke/contracts';
import type { Board } from './board';
import type { Task } from './tasks';
import { tasksNamed } from './titles';

export const isStuck = (status: TaskStatus): boolean =>
  status === 'failed' || status === 'cancelled' || status === 'blocked';

/** Whether only its dependencies, its link or the lack of an assignee keep a task from starting. */
export const isUnstarted = (task: Task): boolean =>
  (task.status === 'pending' && !task.actor) || task.blocked_by === 'dependency';

export async function dependenciesNamed(board: Board, delegator: string, names: string[]): Promise<Task[]> {
  const found = new Set<Task>();
  for (const name of names) for (const task of await tasksNamed(board, delegator, name)) found.add(task);
  return [...found];
}

export async function refuseCycle(board: Board, task: Task, dependencies: Task[]): Promise<void> {
  const after = new Set([task.id]);
  for (const id of after) for (const dependent of (await board.task(id)).dependents) after.add(dependent);
  const culprit = dependencies.find(({ id }) => after.has(id));
  if (culprit)
    throw new Problem(
      'invalid',
      `that would be a cycle: ${culprit.id} ${culprit === task ? 'is the task itself' : `already waits for ${task.id}`}.`,
    );
}

/** Replaces a task's dependencies. It keeps counts of them, so that no completion has to look at the others. */
export async function dependOn(board: Board, task: Task, dependencies: Task[]): Promise<void> {
  for (const id of task.dependencies) {
    const earlier = await board.task(id);
    earlier.dependents = earlier.dependents.filter((dependent) => dependent !== task.id);
  }
  for (const dependency of dependencies) dependency.dependents.push(task.id);
  task.dependencies = dependencies.map(({ id }) => id);
  task.waits_for = dependencies.filter(({ status }) => status !== 'completed').length;
  task.stuck_on = dependencies.filter(({ status }) => isStuck(status)).map(({ id }) => id);
}

/** Tells a task of a dependency's new status. Returns whether it can now start, or is newly blocked or freed. */
export function followDependency(task: Task, id: string, status: TaskStatus): boolean {
  const wasHeld = task.stuck_on.length > 0;
  task.stuck_on = [...task.stuck_on.filter((each) => each !== id), ...(isStuck(status) ? [id] : [])];
  if (status === 'completed') task.waits_for--;
  return isUnstarted(task) && (task.waits_for === 0 || wasHeld !== task.stuck_on.length > 0);
}
