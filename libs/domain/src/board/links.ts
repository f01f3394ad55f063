import { recordKind } from '@convoke/bus';
import { z } from 'zod';
import type { Board } from './board';
import type { Task } from './tasks';

/** One delegator's tasks for one agent: how many are at work, and the two ends of the queue behind them. */
const linkSchema = () =>
  z.object({
    active: z.number(),
    limit: z.number(),
    head: z.number(),
    tail: z.number(),
  });

export const links = recordKind('link', { owner: 'team-leader', schema: linkSchema });
const queued = recordKind('queued', { owner: 'team-leader', schema: () => z.string() });

/** Reviews have links of their own: a task in review keeps its place, and two agents could wait for each other. */
const linkOf = (task: Task) =>
  [task.delegator.id, task.team, task.assigned_to, task.reviews ? 'reviews' : 'works'].join('|');

/** Gives a task a place on its link, or else in the queue behind it. Returns whether it may start. */
export async function takePlace({ change, run }: Board, task: Task, limit: number): Promise<boolean> {
  const name = linkOf(task);
  const link = (await change.get(links(run.id, name))) ?? { active: 0, limit, head: 0, tail: 0 };
  const hasRoom = link.active < limit;
  task.place = { link: name, queued_at: hasRoom ? null : link.tail };
  if (hasRoom) link.active++;
  else change.put(queued(run.id, `${name}|${link.tail++}`), task.id);
  change.put(links(run.id, name), link);
  return hasRoom;
}

/** Gives up a task's place on its link. Returns the task that moves up from the queue, if one does. */
export async function passPlaceOn(board: Board, task: Task): Promise<Task | undefined> {
  const { change, run } = board;
  const { place } = task;
  task.place = null;
  if (!place || board.concluded) return undefined;
  if (place.queued_at !== null) return void change.delete(queued(run.id, `${place.link}|${place.queued_at}`));

  const link = await change.require(links(run.id, place.link));
  let next: string | undefined;
  while (!next && link.head < link.tail) {
    const ref = queued(run.id, `${place.link}|${link.head++}`);
    next = await change.get(ref);
    change.delete(ref);
  }
  change.put(links(run.id, place.link), { ...link, active: link.active - Number(!next) });
  if (!next) return undefined;
  const successor = await board.task(next);
  successor.place = { link: place.link, queued_at: null };
  return successor;
}

/** Frees every place on a task's link, and empties its queue. */
export async function emptyLink({ change, run }: Board, task: Task): Promise<void> {
  const name = linkOf(task);
  const link = await change.get(links(run.id, name));
  if (!link) return;
  for (let at = link.head; at < link.tail; at++) change.delete(queued(run.id, `${name}|${at}`));
  change.put(links(run.id, name), { ...link, active: 0, head: link.tail });
}
