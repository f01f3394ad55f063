import { messageOf, Problem, STOPPED_CALL } from '@convoke/contracts';
import { actors, type Actor, type OpenCall } from '@convoke/domain/actors';
import { askHuman } from './approvals';
import { chargeCutOffCall } from './budget';
import { giveUp } from './giving-up';
import { settle } from './results';
import { SUBMIT } from './submission/submission';
import type { Step, Turn } from './turn';

/** With the delays below, a fault may last for about five minutes. A store's absence is no fault. */
const MAX_FAULTS = 15;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;
const STORE_RETRY_MS = 3000;

const UNKNOWN =
  'The outcome of this call is unknown: it was interrupted after it started, and was not repeated. ' +
  'It may or may not have taken effect outside the workspace; its changes to files were not kept. Check before you call it again.';

/** Between steps nothing is under way, so a reservation or an intent without a result was cut off. */
export const isInterrupted = (actor: Actor): boolean =>
  actor.reservation !== null || actor.calls.some(({ state }) => state === 'started');

export function recover(turn: Turn): Promise<void> {
  return turn.commit(async (step) => {
    const over = (await turn.standing(step.change)) === 'over';
    await chargeCutOffCall(step);
    for (const call of step.actor.calls.filter(({ state }) => state === 'started'))
      await recoverCall(step, call, over);
    if (!over && ++step.actor.faults > MAX_FAULTS)
      await giveUp(step, `one step was interrupted ${MAX_FAULTS} times in a row`);
  });
}

async function recoverCall(step: Step, call: OpenCall, over: boolean): Promise<void> {
  const tool = step.turn.tools.get(call.tool);
  const repeatable = call.tool === SUBMIT || (tool !== undefined && 'run' in tool && tool.repeatable);
  if (over) return settle(step, call, 'unknown', STOPPED_CALL);
  if (repeatable) call.state = 'cleared';
  else if (call.approval) askHuman(step, call, { kind: 'repeat', arguments: call.arguments });
  else {
    const text = `${step.actor.agent}'s ${call.tool} was interrupted and not repeated. Its outcome is unknown.`;
    step.change.emit('run.notice', { task: step.actor.task, text });
    await settle(step, call, 'unknown', UNKNOWN);
  }
}

export const refusedRepeat = (decision: string): string =>
  `${UNKNOWN}\nA human was asked whether to repeat it. ${decision}`;

/** Tries again later: for as long as a store is away, and after a failure of Convoke's own until it gives up. */
export async function backOff(turn: Turn, error: unknown): Promise<void> {
  const { bus, log } = turn.services;
  const fields = { run_id: turn.run.id, trace_id: turn.run.trace.trace_id, actor: turn.actor.id };
  const outage = bus.outages.reasonFor(error);
  if (outage) log.warn({ ...fields, cause: outage }, 'A step waits for a store');
  else log.error({ ...fields, err: error }, 'A step failed');
  // A commit whose reply never came may have been made.
  turn.actor = (await bus.read.get(actors(turn.run.id, turn.actor.id))) ?? turn.actor;
  if (outage) return waitForStore(turn, outage);
  await turn.commit(async (step) => {
    const { actor, change } = step;
    if (!isInterrupted(actor)) actor.faults++;
    if (actor.faults >= MAX_FAULTS) await giveUp(step, messageOf(error));
    turn.lease.release(
      change,
      actor.gave_up ? null : Math.min(FIRST_DELAY_MS * 2 ** actor.faults, MAX_DELAY_MS),
    );
  });
}

async function waitForStore(turn: Turn, reason: string): Promise<void> {
  const waits = await turn.commit(async ({ actor, change }) => {
    const isRunning = (await turn.standing(change)) === 'running';
    actor.faults = 0;
    turn.lease.release(change, isRunning || isInterrupted(actor) ? STORE_RETRY_MS : null);
    return isRunning;
  });
  if (waits && !turn.lease.stopping.aborted) await turn.services.bus.outages.show(turn.run.id, reason);
}

/** A problem, unlike a fault, would be the same at the next try. */
export function failTurn(turn: Turn, problem: Problem): Promise<void> {
  return turn.commit(async (step) => {
    if ((await turn.standing(step.change)) !== 'over') await giveUp(step, problem.message);
    turn.lease.release(step.change);
  });
}
