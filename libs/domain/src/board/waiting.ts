import type { Timer } from '@convoke/bus';
import { actors, type Actor } from '../actors/actors';
import type { Board } from './board';
import { delegationCounts, describeUnfinished, NO_DELEGATIONS } from './tasks';

export const WAIT_TIMER = 'wait';
export const waitTimerOf = (run: string, actor: string): Timer => ({
  service: 'team-leader',
  kind: WAIT_TIMER,
  run,
  id: actor,
});

async function withUnfinished(board: Board, actor: string, text: string): Promise<string> {
  const unfinished = describeUnfinished(await board.all(), actor);
  return unfinished ? `${text} These are not finished:\n${unfinished}` : `${text} All your tasks have ended.`;
}

/** `wait_for_teammates`. Returns the result at once if there is nothing to wait for. */
export async function beginWait(
  board: Board,
  actor: Actor,
  callId: string | null,
  timeoutMs?: number,
): Promise<string | undefined> {
  if ((await board.countsOf(actor.id)).moving === 0)
    return withUnfinished(board, actor.id, 'No task is running.');
  const ref = delegationCounts(board.run.id, actor.id);
  const counts = (await board.change.get(ref)) ?? NO_DELEGATIONS;
  board.answer(actor, counts.waiter, 'Replaced by your later wait.');
  board.change.put(ref, { ...counts, waiter: callId });
  const timer = waitTimerOf(board.run.id, actor.id);
  if (timeoutMs) board.change.schedule(timer, timeoutMs);
  else board.change.unschedule(timer);
  return undefined;
}

export async function endWait(board: Board, actorId: string, why: string): Promise<void> {
  const { change, run } = board;
  const [counts, actor] = await Promise.all([
    change.get(delegationCounts(run.id, actorId)),
    change.peek(actors(run.id, actorId)),
  ]);
  if (!counts?.waiter || !actor) return;
  board.answer(actor, counts.waiter, await withUnfinished(board, actorId, why));
  change.put(delegationCounts(run.id, actorId), { ...counts, waiter: null });
  change.unschedule(waitTimerOf(board.run.id, actorId));
}
