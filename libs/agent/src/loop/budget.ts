import type { Change } from '@convoke/bus';
import { durationMs, type Usage } from '@convoke/contracts';
import type { Reservation } from '@convoke/domain/actors';
import { addToDay, NANO_PER_USD, SPEND } from '@convoke/domain/budget';
import { BUDGET_SPENT, runs } from '@convoke/domain/runs';
import { worstCostUsd, type ModelSpec } from '@convoke/models';
import type { Outcome, Step } from './turn';

/** A reply cannot be of use in less. */
const MIN_OUTPUT_TOKENS = 128;
/** With this much room a call goes ahead rather than wait for others' reservations to settle. */
const AMPLE_OUTPUT_TOKENS = 2048;

/** One cap, with what a call would take of it. */
export interface Allowance {
  /** How a human knows it: `max_tokens (500000)`. */
  name: string;
  counter: string;
  limit: number;
  forInput: number;
  perOutputToken: number;
}

export const nanoUsd = (usd: number): number => Math.ceil(usd * NANO_PER_USD);

export function allowancesFor(
  caps: { max_tokens?: number; max_cost_usd?: number },
  counters: { tokens: string; cost: string },
  spec: ModelSpec,
  inputTokens: number,
): Allowance[] {
  const cost = (input_tokens: number, output_tokens: number) =>
    worstCostUsd(spec, input_tokens, output_tokens) * NANO_PER_USD;
  const { max_tokens: tokens, max_cost_usd: usd } = caps;
  return [
    ...(tokens
      ? [
          {
            name: `max_tokens (${tokens})`,
            counter: counters.tokens,
            limit: tokens,
            forInput: inputTokens,
            perOutputToken: 1,
          },
        ]
      : []),
    ...(usd
      ? [
          {
            name: `max_cost_usd (${usd})`,
            counter: counters.cost,
            limit: nanoUsd(usd),
            forInput: cost(inputTokens, 0),
            perOutputToken: cost(0, 1),
          },
        ]
      : []),
  ];
}

/** How many output tokens fit when `used` of an allowance is taken. */
export function roomIn({ limit, forInput, perOutputToken }: Allowance, used: number): number {
  const left = limit - used - Math.ceil(forInput);
  return left < 0 ? 0 : perOutputToken > 0 ? Math.floor(left / perOutputToken) : Infinity;
}

export const tooLittle = (room: number, wanted: number): boolean =>
  room < Math.min(MIN_OUTPUT_TOKENS, wanted);

/** Takes the room for a reply that there is now, and that there would be if no other call had reserved any. */
export const mustWait = (now: number, alone: number): boolean => now < Math.min(alone, AMPLE_OUTPUT_TOKENS);

export const reservationFor = (
  spec: ModelSpec,
  input_tokens: number,
  output_tokens: number,
): Reservation => ({
  model: spec.ref,
  tokens: input_tokens + output_tokens,
  nano_usd: nanoUsd(worstCostUsd(spec, input_tokens, output_tokens)),
});

export const timeSpent = (limit: string): string => `the run has worked for max_duration (${limit})`;

export type Grant = { maxOutputTokens: number } | { spent: string } | 'wait';

/** Holds the input's estimate and the output's cap against the run's budget, shrinking the cap as that runs low. */
export async function reserve(
  { turn, change, actor }: Step,
  spec: ModelSpec,
  inputTokens: number,
  wanted: number,
): Promise<Grant> {
  const { id, budget } = turn.run;
  const counted = await turn.services.bus.read.counters(id);
  if (budget.max_duration && counted(SPEND.workedMs) >= durationMs(budget.max_duration)) {
    return { spent: timeSpent(budget.max_duration) };
  }
  const allowances = allowancesFor(
    budget,
    { tokens: SPEND.heldTokens, cost: SPEND.heldCost },
    spec,
    inputTokens,
  );
  let now = wanted;
  let alone = wanted;
  for (const allowance of allowances) {
    const reserved = counted(
      allowance.counter === SPEND.heldTokens ? SPEND.reservedTokens : SPEND.reservedCost,
    );
    now = Math.min(now, roomIn(allowance, counted(allowance.counter)));
    alone = Math.min(alone, roomIn(allowance, counted(allowance.counter) - reserved));
    if (tooLittle(alone, wanted)) return { spent: `${allowance.name} leaves no room for another model call` };
  }
  if (mustWait(now, alone)) return 'wait';

  const reservation = (actor.reservation = reservationFor(spec, inputTokens, now));
  for (const { counter, limit } of allowances) {
    const amount = counter === SPEND.heldTokens ? reservation.tokens : reservation.nano_usd;
    // Rounding must not make a guard that the figures just read would fail.
    change.guard({ guard: 'at most', space: id, counter, limit: Math.max(limit - amount, counted(counter)) });
  }
  change.add(SPEND.heldTokens, reservation.tokens);
  change.add(SPEND.reservedTokens, reservation.tokens);
  change.add(SPEND.heldCost, reservation.nano_usd);
  change.add(SPEND.reservedCost, reservation.nano_usd);
  return { maxOutputTokens: now };
}

export type Charge = Pick<Reservation, 'tokens' | 'nano_usd'>;
export const NO_CHARGE: Charge = { tokens: 0, nano_usd: 0 };

/** Replaces the reservation by what the call really cost. */
export function charge({ change, actor }: Step, { tokens, nano_usd }: Charge): void {
  const { reservation } = actor;
  if (!reservation) return;
  actor.reservation = null;
  change.add(SPEND.reservedTokens, -reservation.tokens);
  change.add(SPEND.reservedCost, -reservation.nano_usd);
  change.add(SPEND.heldTokens, tokens - reservation.tokens);
  change.add(SPEND.heldCost, nano_usd - reservation.nano_usd);
}

export function countUsage({ turn, change }: Step, usage: Usage, nano_usd: number): void {
  const amounts = {
    [SPEND.input]: usage.input_tokens,
    [SPEND.cached]: usage.cached_tokens,
    [SPEND.cacheWrite]: usage.cache_write_tokens ?? 0,
    [SPEND.output]: usage.output_tokens,
    [SPEND.cost]: nano_usd,
  };
  for (const [counter, amount] of Object.entries(amounts)) {
    change.add(counter, amount);
    addToDay(change, turn.services.bus.keys, turn.run, counter, amount);
  }
}

/** After a crash nobody can estimate what the call cost, so it costs all that was reserved. */
export async function chargeCutOffCall(step: Step, estimate?: Charge): Promise<void> {
  const { turn, change, actor } = step;
  if (!actor.reservation) return;
  const { model, compaction } = actor.reservation;
  const cost = estimate ?? actor.reservation;
  const over = (await turn.standing(change)) === 'over';
  const reason = over
    ? 'The work was stopped'
    : 'The call was interrupted, and is made again when the run goes on';
  const lost = { ...turn.who, model, reason, charged_tokens: cost.tokens };
  if (compaction) change.emit('compaction.failed', lost);
  else change.emit('model.failed', { ...lost, step: actor.steps });
  charge(step, cost);
}

/** Takes up to `wanted` delegations from the budget, and returns how many it got. */
export async function reserveDelegations({ turn, change }: Step, wanted: number): Promise<number> {
  if (wanted === 0) return 0;
  const { id, budget } = turn.run;
  const limit = budget.max_delegations ?? Number.MAX_SAFE_INTEGER;
  const granted = Math.max(
    0,
    Math.min(wanted, limit - (await turn.services.bus.read.counters(id))(SPEND.delegations)),
  );
  if (granted > 0)
    change.guard({ guard: 'at most', space: id, counter: SPEND.delegations, limit: limit - granted });
  change.add(SPEND.delegations, granted);
  return granted;
}

/** Has the manager pause the run. Resuming wakes the actor where it stood. */
export async function budgetSpent(step: Step, why: string): Promise<Outcome> {
  const { turn, change } = step;
  const outcome = await turn.park(step);
  if (outcome === 'parked') await askForPause(change, why);
  return outcome;
}

export async function askForPause(change: Change, why: string): Promise<void> {
  change.emit('budget.spent', {
    reason: `${BUDGET_SPENT}: ${why}.`,
    run_stamp: await change.stamp(runs(change.space)),
  });
}
