import { actors } from '../../actors/actors';
import { MAIN } from '../../workspaces/git';
import type { Board } from '../board';
import type { Task } from '../tasks';
import { saveTeammate, teammates, type Teammate } from './teammates';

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
  saveTeammate(
    board,
    free ? { ...teammate, task: task.id, queue: others } : { ...teammate, queue: [...others, task.id] },
  );
  return free;
}

/** What a teammate's next actor takes over from its last, and what it must bring into the worktree. */
export async function continuation(board: Board, teammate: Teammate, task: Task, actor: string) {
  const last = teammate.actor ? await board.change.get(actors(board.run.id, teammate.actor)) : undefined;
  saveTeammate(board, { ...teammate, actor });
  const sources = new Set<string>();
  for (const id of task.dependencies) sources.add((await board.task(id)).worktree ?? MAIN);
  return {
    worktree: teammate.name,
    brings: [...sources].filter((each) => each !== teammate.name),
    plan: last?.plan ?? { approved: false, stage: 0, by_lead: teammate.plan_required },
    ...(last && { thread: last.thread, steps: last.steps, history_from: last.history_from }),
  };
}
