import { actors } from '@convoke/domain/actors';
import type { Task } from '@convoke/domain/board';
import { MAIN, teammates, type Teammate } from '@convoke/domain/workspaces';
import { Board } from '../board/board';
import { dispatch } from '../board/dispatch';
import { save } from './roster';

/** The spawned teammate that a task is for, if it is for one. A review is done apart from its reviewer's own work. */
export async function teammateFor(
  { change, run, snapshot }: Board,
  task: Pick<Task, 'team' | 'assigned_to' | 'reviews'>,
): Promise<Teammate | undefined> {
  if (!snapshot.repository || !task.assigned_to || task.reviews) return undefined;
  const teammate = await change.get(teammates(run.id, task.assigned_to));
  return teammate?.team === task.team && teammate.status !== 'removed' ? teammate : undefined;
}

/** A teammate takes its tasks in turn. Returns whether this one may start now; if not, it is queued. */
export function takeTurn(board: Board, teammate: Teammate, task: Task): boolean {
  const free = teammate.task === null || teammate.task === task.id;
  const others = teammate.queue.filter((id) => id !== task.id);
  save(
    board,
    free ? { ...teammate, task: task.id, queue: others } : { ...teammate, queue: [...others, task.id] },
  );
  return free;
}

/** Takes a task off its teammate, who goes on with the next that can start. */
export async function yieldTurn(board: Board, task: Task): Promise<void> {
  let teammate = board.concluded ? undefined : await teammateFor(board, task);
  if (!teammate) return;
  save(board, {
    ...teammate,
    task: teammate.task === task.id ? null : teammate.task,
    queue: teammate.queue.filter((id) => id !== task.id),
  });
  while ((teammate = await teammateFor(board, task)) && !teammate.task && teammate.queue[0]) {
    save(board, { ...teammate, queue: teammate.queue.slice(1) });
    await dispatch(board, await board.task(teammate.queue[0]));
  }
}

/** What a teammate's next actor takes over from its last, and what it must bring into the worktree. */
export async function continuation(board: Board, teammate: Teammate, task: Task, actor: string) {
  const last = teammate.actor ? await board.change.get(actors(board.run.id, teammate.actor)) : undefined;
  save(board, { ...teammate, actor });
  const sources = new Set<string>();
  for (const id of task.dependencies) sources.add((await board.task(id)).worktree ?? MAIN);
  return {
    worktree: teammate.name,
    brings: [...sources].filter((each) => each !== teammate.name),
    plan: last?.plan ?? { approved: false, stage: 0, by_lead: teammate.plan_required },
    ...(last && { thread: last.thread, steps: last.steps, history_from: last.history_from }),
  };
}
