import { recordKind } from '@convoke/bus';
import { oneLine, type TaskOrder } from '@convoke/contracts';
import { normalizePath } from '@convoke/workspace';
import { z } from 'zod';
import type { Actor } from '../actors/actors';
import { assigneeFor, chainLink, delegateNamed } from './assignees';
import type { Board } from './board';
import { specOf } from './briefs';
import { continueFrom } from './continuing';
import { dependenciesNamed, dependOn } from './dependencies';
import { dispatch } from './dispatch';
import { describeTask, taskId, type Task } from './tasks';
import { indexTask, refuseCopy } from './titles';

const taskCounts = recordKind('task-count', { owner: 'team-leader', schema: () => z.number() });

type Draft = Pick<Task, 'title' | 'description' | 'team' | 'assigned_to' | 'parent' | 'delegator' | 'chain'> &
  Partial<Task>;

/** The board's next task, not yet on it. */
export async function draftTask({ change, run }: Board, draft: Draft): Promise<Task> {
  const number = ((await change.get(taskCounts(run.id))) ?? 0) + 1;
  return {
    id: taskId(run.id, number),
    number,
    status: 'pending',
    reason: null,
    created_at: change.nowIso,
    acknowledged_at: null,
    ended_at: null,
    deliverables: [],
    protected: [],
    check: null,
    reviewer: null,
    reviews: null,
    review_task: null,
    dependencies: [],
    dependents: [],
    waits_for: 0,
    stuck_on: [],
    call_id: null,
    actor: null,
    assignments: [],
    place: null,
    base_version: null,
    blocked_by: null,
    worktree: null,
    held_call: null,
    resume_with: null,
    blockers: 0,
    attempts: 0,
    submitted: null,
    evidence: [],
    files_below: [],
    result_path: null,
    ...draft,
  };
}

export async function addAndDispatch(board: Board, task: Task): Promise<void> {
  board.change.put(taskCounts(board.run.id), task.number);
  board.add(task);
  board.write(task, 'spec.md', specOf(task));
  await dispatch(board, task);
}

const pathsIn = (written: string[]) => written.map((path) => normalizePath(path.trim())).filter(Boolean);

/** `delegate` and `create_task`. With `callId`, that call gets the task's result when there is one. */
export async function createTask(
  board: Board,
  actor: Actor,
  order: TaskOrder,
  callId: string | null,
): Promise<string | undefined> {
  const task = await addTask(board, actor, order, callId);
  return callId ? undefined : `Created ${describeTask(task)}.`;
}

export async function addTask(
  board: Board,
  actor: Actor,
  order: TaskOrder,
  callId: string | null,
): Promise<Task> {
  const { id, kind, team, agent, depth } = actor;
  const delegator = { id, kind, team, agent, depth };
  const parent = actor.task ? await board.task(actor.task) : undefined;
  const terms = {
    delegator,
    chain: [...(parent?.chain ?? []), chainLink(team, agent)],
    check: order.check ?? null,
    reviewer: order.reviewer ? delegateNamed(board, delegator, order.reviewer).name : null,
  };
  const assignee = order.assignee ? await assigneeFor(board, terms, order.assignee) : undefined;
  const dependencies = await dependenciesNamed(board, id, order.dependencies);
  const task = await draftTask(board, {
    ...terms,
    title: order.title,
    description:
      callId || order.description === order.title || oneLine(order.description, 100) === order.title
        ? order.description
        : `${order.title}\n\n${order.description}`,
    parent: actor.task,
    team: assignee?.team.name ?? team,
    assigned_to: assignee?.agent.name ?? null,
    deliverables: pathsIn(order.deliverables),
    // What an agent may not change, it may not have changed for it.
    protected: [...new Set([...(parent?.protected ?? []), ...pathsIn(order.protected)])],
    call_id: callId,
  });
  await refuseCopy(board, task);
  if (order.continues) await continueFrom(board, task, order.continues, dependencies);

  await indexTask(board, task);
  await dependOn(board, task, dependencies);
  await addAndDispatch(board, task);
  return task;
}
