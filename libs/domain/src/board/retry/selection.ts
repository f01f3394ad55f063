import { Problem, TOP_ACTOR } from '@convoke/contracts';
import { halts } from '../../actors/actors';
import { replacementsAmong } from '../../runs/retries';
import type { Board } from '../board';
import { RUN_ENDED, type Task } from '../tasks';
import { teammates } from '../teammates/teammates';

/** What a retry makes of a board. A task that is in neither list stays as it is. */
export interface Selection {
  /** In the order in which they were made. */
  again: Task[];
  /** Setbacks that other work has made up for, each with the reason. They are not done twice. */
  obsolete: [Task, string][];
}

const isSetback = ({ status }: Task) => status === 'failed' || status === 'blocked';

/**
 * Chooses the setbacks, or the one that is `named`, with the tasks above them and all that was merely cut off by the
 * end of the run or of one of those tasks. What a human or a lead cancelled stays cancelled unless it is named.
 */
export async function selectTasks(board: Board, named: string | null): Promise<Selection> {
  const all = (await board.all()).filter(({ reviews }) => !reviews);
  const byId = new Map(all.map((task) => [task.id, task]));
  const obstacles = await obstaclesIn(board, all, byId);
  const chosen = new Set<string>();
  const choose = (task: Task | undefined) => {
    for (let each = task; each && !chosen.has(each.id); each = byId.get(each.parent ?? ''))
      chosen.add(each.id);
  };

  if (named !== null) {
    const task = byId.get(named);
    if (!task) throw new Problem('not_found', `${board.run.id} has no task ${named} to retry.`);
    const obstacle =
      obstacles.get(named) ??
      (task.status === 'completed' &&
        'it is completed. Only a failed, cancelled or blocked task can be retried');
    if (obstacle) throw new Problem('conflict', `${named} cannot be retried: ${obstacle}.`);
    choose(task);
    // It cannot start before they complete.
    for (const id of chosen)
      for (const needed of byId.get(id)?.dependencies ?? [])
        if (byId.get(needed)?.status !== 'completed' && !obstacles.has(needed)) choose(byId.get(needed));
  }

  const obsolete: Selection['obsolete'] = [];
  /** Those that stay cancelled, and all below them. */
  const dropped = new Set<string>();
  for (const task of all) {
    const { id, parent, status } = task;
    const obstacle = obstacles.get(id) ?? (parent && dropped.has(parent) && `${parent} was cancelled`);
    const hasDelegator = parent === null || chosen.has(parent);
    if (obstacle) {
      dropped.add(id);
      if (isSetback(task)) obsolete.push([task, obstacle]);
    } else if (isSetback(task)) {
      if (named === null || (task.blocked_by === 'dependency' && hasDelegator)) choose(task);
    } else if (status === 'cancelled' && !chosen.has(id)) {
      if (!(await wasCutOff(board, task))) dropped.add(id);
      else if (hasDelegator) choose(task);
    }
  }
  return { again: all.filter(({ id }) => chosen.has(id)), obsolete };
}

async function wasCutOff({ change, run }: Board, { reason, delegator }: Task): Promise<boolean> {
  return reason === RUN_ENDED || reason === (await change.peek(halts(run.id, delegator.id)))?.reason;
}

/** For each task that cannot go on, why not. */
async function obstaclesIn(board: Board, all: Task[], byId: Map<string, Task>): Promise<Map<string, string>> {
  const replacements = replacementsAmong(all);
  const obstacles = new Map<string, string>();
  for (const task of all) {
    const parent = byId.get(task.parent ?? '');
    if (replacements.has(task.id)) obstacles.set(task.id, `${replacements.get(task.id)} took its place`);
    else if (task.delegator.id === TOP_ACTOR || !parent) continue;
    else if (obstacles.has(parent.id) || (await actorToResume(board, parent)) !== task.delegator.id)
      obstacles.set(task.id, `it belongs to an earlier attempt at ${parent.id}`);
  }
  return obstacles;
}

/** The actor that last had a task, unless its history now belongs to a later task or to a spawned teammate. */
export async function actorToResume(board: Board, task: Task): Promise<string | undefined> {
  const last = task.assignments.at(-1);
  if (last?.agent !== task.assigned_to || task.worktree) return undefined;
  const teammate = await board.change.peek(teammates(board.run.id, last.agent));
  if (teammate?.team === task.team && teammate.status !== 'removed') return undefined;
  const sequel = task.continued_by ? await board.task(task.continued_by) : undefined;
  return sequel?.assignments.length ? undefined : last.actor;
}
