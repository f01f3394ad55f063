import type { Change } from '@convoke/bus';
import { durationMs, type Budget } from '@convoke/contracts';
import { runs } from '../runs/runs';
import { allowancesFor, fitCall, worstCharge, type Charge, type PlannedCall } from './allowances';
import { BUDGET_SPENT, SPEND } from './spend';

/** A run's counters as they are stored, or a guess at them. Guards refuse a grant that a low guess has led to. */
export type Counters = (counter: string) => number;

/** `unsure` means that only the commit of this change can tell whether the run has time left. */
export type RunGrant = { maxOutputTokens: number; reserved: Charge } | { spent: string } | 'wait' | 'unsure';

export const timeSpent = (limit: string): string => `the run has worked for max_duration (${limit})`;

const RESERVED = { tokens: SPEND.reservedTokens, nano_usd: SPEND.reservedCost };

/** Guards come before writes, so what this change has added is taken off the limit. */
function requireRoom(change: Change, stored: Counters, counter: string, limit: number): void {
  // Rounding must not make a guard that the figures just read would fail.
  const atMost = Math.max(limit - change.added(counter), stored(counter));
  change.guard({ guard: 'at most', space: change.space, counter, limit: atMost });
}

const allowancesOf = (budget: Budget, call: PlannedCall) =>
  allowancesFor(budget, { tokens: SPEND.heldTokens, cost: SPEND.heldCost }, call);

/** What the run's budget allows a call: its input's estimate and its output's cap, which shrinks as the budget runs low. */
export function grantFor(change: Change, budget: Budget, stored: Counters, call: PlannedCall): RunGrant {
  const counted = (counter: string) => stored(counter) + change.added(counter);
  const { max_duration: time } = budget;
  if (time && stored(SPEND.workedMs) >= durationMs(time)) return { spent: timeSpent(time) };
  if (time && counted(SPEND.workedMs) >= durationMs(time)) return 'unsure';
  const fit = fitCall(allowancesOf(budget, call), call.maxOutputTokens, ({ counter, unit }) => ({
    held: counted(counter),
    reserved: counted(RESERVED[unit]),
  }));
  if (fit === 'wait') return fit;
  if ('spent' in fit) return { spent: `${fit.spent.name} leaves no room for another model call` };
  return { maxOutputTokens: fit.room, reserved: worstCharge(call.spec, call.inputTokens, fit.room) };
}

/** Holds what `grantFor` has granted. */
export function reserve(
  change: Change,
  budget: Budget,
  stored: Counters,
  call: PlannedCall,
  reserved: Charge,
): void {
  if (budget.max_duration) requireRoom(change, stored, SPEND.workedMs, durationMs(budget.max_duration) - 1);
  for (const { counter, limit, unit } of allowancesOf(budget, call))
    requireRoom(change, stored, counter, limit - reserved[unit]);
  change.add(SPEND.heldTokens, reserved.tokens);
  change.add(SPEND.reservedTokens, reserved.tokens);
  change.add(SPEND.heldCost, reserved.nano_usd);
  change.add(SPEND.reservedCost, reserved.nano_usd);
}

/** Replaces a reservation by what the call really cost. */
export function settleReservation(change: Change, reserved: Charge, cost: Charge): void {
  change.add(SPEND.reservedTokens, -reserved.tokens);
  change.add(SPEND.reservedCost, -reserved.nano_usd);
  change.add(SPEND.heldTokens, cost.tokens - reserved.tokens);
  change.add(SPEND.heldCost, cost.nano_usd - reserved.nano_usd);
}

const delegationLimit = (budget: Budget) => budget.max_delegations ?? Number.MAX_SAFE_INTEGER;

export const delegationsLeft = (change: Change, budget: Budget, stored: Counters): number =>
  Math.max(0, delegationLimit(budget) - stored(SPEND.delegations) - change.added(SPEND.delegations));

export function takeDelegations(change: Change, budget: Budget, stored: Counters, count: number): void {
  if (count === 0) return;
  requireRoom(change, stored, SPEND.delegations, delegationLimit(budget) - count);
  change.add(SPEND.delegations, count);
}

/** Has the manager pause the run. Resuming wakes each actor where it stood. */
export async function askForPause(change: Change, why: string): Promise<void> {
  change.emit('budget.spent', {
    reason: `${BUDGET_SPENT}: ${why}.`,
    run_stamp: await change.stamp(runs(change.space)),
  });
}
