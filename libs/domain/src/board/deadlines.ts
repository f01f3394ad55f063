import { durationMs } from '@convoke/contracts';
import { actors, turnOf } from '../actors/actors';
import { delegatesOf, type Delegate } from '../actors/delegates';
import { troubles } from '../actors/troubles';
import { agentIn, teamIn } from '../runs/runs';
import { objectionTo, sameName } from './assignees';
import type { Board } from './board';
import { setStatus } from './dispatch';
import { fail, takeAway } from './ending';
import { AGENT_IS_STOPPED, deadlineOf, type Task } from './tasks';
import { reassign } from './updates';

/** An actor that waits (for a human, a slot, a provider, its own tasks) has missed nothing. */
export async function checkDeadline(board: Board, id: string): Promise<void> {
  const { change, run, surroundings } = board;
  const task = await board.task(id);
  if (!['assigned', 'in_progress', 'in_review'].includes(task.status)) return;
  const { deadlines } = teamIn(board.snapshot, task.team);
  const [allowed, missed] =
    task.status === 'assigned'
      ? [deadlines.acknowledge, 'did not acknowledge it']
      : [deadlines.progress, 'made no progress'];
  const lookAgain = (ms = durationMs(allowed)) => change.schedule(deadlineOf(board.run.id, id), ms);
  const miss = (cause = '') =>
    missDeadline(board, task, `${task.assigned_to} ${missed} within ${allowed}${cause}`);
  if (run.status === 'paused' || task.status === 'in_review') return lookAgain();
  if (!task.actor) return miss(AGENT_IS_STOPPED);

  const turn = turnOf(run.id, task.actor);
  const state = await surroundings.turnState(turn);
  if (state.state === 'parked' || (state.state === 'queued' && (await surroundings.isServed(turn))))
    return lookAgain();
  if (state.state === 'running' && (await change.get(troubles(run.id, task.actor.id)))) return lookAgain();
  const steppedAt = (await change.get(actors(run.id, task.actor.id)))?.stepped_at ?? 0;
  const leftMs =
    Math.max(steppedAt, state.state === 'running' ? state.since : 0) + durationMs(allowed) - change.now;
  if (leftMs > 0) return lookAgain(leftMs);
  return miss(state.state === 'queued' ? `: no ${turn.service} is running` : '');
}

async function missDeadline(board: Board, task: Task, reason: string): Promise<void> {
  await takeAway(board, task, reason);
  await setStatus(board, task, 'blocked', reason, 'deadline');
  const substitute = await substituteFor(board, task);
  board.change.emit('run.notice', {
    task: task.id,
    text: `"${task.title}" was blocked: ${reason}.${substitute ? ` It goes to ${substitute.name}.` : ''}`,
  });
  if (substitute) return reassign(board, task, substitute);
  if (task.reviews) return fail(board, task, reason);
  board.report(
    task,
    `${task.id} "${task.title}" is blocked: ${reason}. Give it to another teammate, or cancel it, with update_task.`,
    true,
  );
}

/** A teammate in the same role that has not had the task. Whether another role will do is for the delegator to say. */
async function substituteFor(board: Board, task: Task): Promise<Delegate | undefined> {
  const { role, read_only } = agentIn(teamIn(board.snapshot, task.team), task.assigned_to as string);
  const author = task.reviews ? (await board.task(task.reviews)).assigned_to : null;
  for (const delegate of delegatesOf(board.snapshot, task.delegator)) {
    const { team, agent } = delegate;
    const alike = team.name === task.team && sameName(agent.role, role) && agent.read_only === read_only;
    const free =
      agent.state === 'running' &&
      agent.name !== author &&
      !task.assignments.some((earlier) => earlier.agent === agent.name);
    if (alike && free && !(await objectionTo(board, task, delegate))) return delegate;
  }
  return undefined;
}
