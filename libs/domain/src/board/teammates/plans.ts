import { clip, Problem, type BoardCommand } from '@convoke/contracts';
import type { Actor } from '../../actors/actors';
import { deliver } from '../../actors/inbox';
import { acknowledge } from '../acknowledging';
import { hold, unblock } from '../blockers';
import type { Board } from '../board';
import type { Task } from '../tasks';
import { teammatesOf } from './roster';

const MAX_PLAN_CHARS = 20_000;

/** A teammate's `submit_plan`. The call stays open until its lead has judged it. */
export async function submitPlan(
  board: Board,
  task: Task,
  callId: string | null,
  plan: string,
): Promise<void> {
  acknowledge(board, task);
  if (task.status !== 'in_progress') throw new Problem('conflict', `the task is ${task.status}.`);
  await hold(board, task, callId, 'its plan waits for approve_plan', 'plan');
  board.report(
    task,
    `${task.assigned_to} submits this plan, and waits for your approve_plan:\n${clip(plan, MAX_PLAN_CHARS)}`,
    true,
  );
}

export async function judgePlan(
  board: Board,
  lead: Actor,
  { teammate: name, approved, feedback }: BoardCommand & { type: 'judge plan' },
): Promise<string> {
  const [teammate] = await teammatesOf(board, lead, name);
  const task = teammate?.task ? await board.task(teammate.task) : undefined;
  if (task?.blocked_by !== 'plan' || !task.actor)
    throw new Problem('conflict', `${name} has no plan waiting. Call wait_for_teammates.`);
  if (approved) deliver(board.change, task.actor, { type: 'plan approved' });
  const verdict = approved
    ? 'Your lead approved the plan. Carry it out.'
    : 'Your lead sent the plan back. Revise it, and call submit_plan again.';
  await unblock(board, task, [verdict, feedback].filter(Boolean).join('\n'));
  return approved ? `${name} goes ahead.` : `${name} revises its plan.`;
}
