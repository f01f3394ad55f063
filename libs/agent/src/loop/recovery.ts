import { messageOf, Problem, STOPPED_CALL } from '@convoke/contracts';
import { actors, type Actor, type OpenCall } from '@convoke/domain/actors';
import { askHuman } from './approvals';
import { chargeCutOffCall } from './budget';
import { giveUp } from './giving-up';
import { settle, UNKNOWN_OUTCOME } from './results';
import { SUBMIT } from './submission/submit-call';
import { leave, standingOf, type Next, type Rule, type Step } from './step';
import type { Turn } from './turn';

/** With the delays below, a fault may last for about five minutes. A store's absence is no fault. */
const MAX_FAULTS = 15;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;
const STORE_RETRY_MS = 3000;

/** Between steps nothing is under way, so a reservation or an intent without a result was cut off. */
export const isInterrupted = (actor: Actor): boolean =>
  actor.reservation !== null || actor.calls.some(({ state }) => state === 'started');

export async function recover(step: Step): Promise<void> {
  const over = (await standingOf(step)) === 'over';
  await chargeCutOffCall(step);
  for (const call of step.actor.calls.filter(({ state }) => state === 'started'))
    await recoverCall(step, call, over);
  if (!over && ++step.actor.faults > MAX_FAULTS)
    await giveUp(step, `one step was interrupted ${MAX_FAULTS} times in a row`);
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
    await settle(step, call, 'unknown', UNKNOWN_OUTCOME);
  }
}

/** Tries again later: for as long as a store is away, and after a failure of Convoke's own until it gives up. */
export async function backOff(
  turn: Turn,
  error: unknown,
  record: (rule: Rule) => Promise<void>,
): Promise<void> {
  const { bus, log } = turn.services;
  const fields = { run_id: turn.run.id, trace_id: turn.run.trace.trace_id, actor: turn.actor.id };
  const outage = bus.outages.reasonFor(error);
  if (outage) log.warn({ ...fields, cause: outage }, 'A step waits for a store');
  else log.error({ ...fields, err: error }, 'A step failed');
  // A commit whose reply never came may have been made.
  turn.committedActor = (await bus.read.get(actors(turn.run.id, turn.actor.id))) ?? turn.committedActor;
  if (!outage) return record((step) => countFault(step, error));

  let waits = false;
  await record(async (step) => {
    waits = (await standingOf(step)) === 'running';
    step.actor.faults = 0;
    return leave(step, waits || isInterrupted(step.actor) ? STORE_RETRY_MS : null);
  });
  if (waits && !turn.lease.stopping.aborted) await bus.outages.show(turn.run.id, outage);
}

async function countFault(step: Step, error: unknown): Promise<Next> {
  const { actor } = step;
  if (!isInterrupted(actor)) actor.faults++;
  if (actor.faults >= MAX_FAULTS) await giveUp(step, messageOf(error));
  return leave(step, actor.gave_up ? null : Math.min(FIRST_DELAY_MS * 2 ** actor.faults, MAX_DELAY_MS));
}

/** A problem, unlike a fault, would be the same at the next try. */
export async function failTurn(step: Step, problem: Problem): Promise<Next> {
  if ((await standingOf(step)) !== 'over') await giveUp(step, problem.message);
  return leave(step, null);
}
