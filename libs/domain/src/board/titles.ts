import { createHash } from 'node:crypto';
import { recordKind } from '@convoke/bus';
import { listOf, Problem, taskHasEnded } from '@convoke/contracts';
import { z } from 'zod';
import type { Board } from './board';
import { describeTask, taskId, type Task } from './tasks';

/** The latest task of a title, for each assignee. */
const titles = recordKind('title', {
  owner: 'team-leader',
  schema: () => z.array(/* assignee, task */ z.tuple([z.string().nullable(), z.string()])),
});
/** The latest task that asked one agent for one thing. */
const originals = recordKind('original', { owner: 'team-leader', schema: () => z.string() });

const keyOf = (...parts: (string | null)[]) =>
  createHash('sha1')
    .update(JSON.stringify(parts.map((part) => part?.toLowerCase().replace(/\s+/g, ' ').trim())))
    .digest('base64url');

const originalOf = (board: Board, task: Task) =>
  originals(board.run.id, keyOf(task.team, task.assigned_to, task.description));

export async function refuseCopy(board: Board, task: Task): Promise<void> {
  const id = await board.change.get(originalOf(board, task));
  const original = id && id !== task.id ? await board.task(id) : undefined;
  if (!original || taskHasEnded(original.status) || original.assigned_to !== task.assigned_to) return;
  throw new Problem(
    'conflict',
    `the same task is already open: ${describeTask(original)}. Wait for it, or change it with update_task.`,
  );
}

export async function indexTask(board: Board, task: Task): Promise<void> {
  const { change, run } = board;
  const ref = titles(run.id, keyOf(task.delegator.id, task.title));
  const others = ((await change.get(ref)) ?? []).filter(
    ([assignee, id]) => assignee !== task.assigned_to && id !== task.id,
  );
  change.put(ref, [...others, [task.assigned_to, task.id]]);
  change.put(originalOf(board, task), task.id);
}

/** The tasks of one delegator that a model means by an id, a number or a title. */
export async function tasksNamed(board: Board, delegator: string, written: string): Promise<Task[]> {
  const { change, run } = board;
  const name = written.trim();
  const number = /^(?:task[- ]?|#)?(\d+)$/i.exec(name)?.[1];
  const titled = (await change.get(titles(run.id, keyOf(delegator, name))))?.map(([, id]) => id);
  const found: Task[] = [];
  for (const id of titled ?? [number ? taskId(run.id, Number(number)) : name.toLowerCase()]) {
    const task = await board.find(id);
    if (task?.delegator.id === delegator && !task.reviews) found.push(task);
  }
  if (found.length > 0) return found;
  const known = (await board.all())
    .filter((task) => task.delegator.id === delegator && !task.reviews)
    .map(({ id, title }) => `${id} "${title}"`);
  throw new Problem(
    'not_found',
    `there is no task "${name}". ${known.length > 0 ? `Choose from: ${listOf(known.reverse(), 20)}.` : 'To have work done, call delegate.'}`,
  );
}

export async function taskNamed(board: Board, delegator: string, written: string): Promise<Task> {
  const [task, ...others] = (await tasksNamed(board, delegator, written)) as [Task, ...Task[]];
  if (others.length === 0) return task;
  throw new Problem(
    'invalid',
    `several tasks have that title. Name one by its id: ${[task, ...others].map(describeTask).join('; ')}.`,
  );
}
