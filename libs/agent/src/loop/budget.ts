import type { Usage } from '@convoke/contracts';
import {
  addToDay,
  askForPause,
  delegationsLeft,
  grantFor,
  reserve,
  settleReservation,
  SPEND,
  takeDelegations,
  type Charge,
  type Counters,
  type PlannedCall,
  type RunGrant,
} from '@convoke/domain/budget';
import { park, standingOf, type Next, type Step } from './step';

const NOTHING_SPENT: Counters = () => 0;

/** Most calls are far from every cap, and a guard can prove that without a read. */
async function countersFor(
  { turn, retries }: Step,
  isAmple: (guess: Counters) => boolean,
): Promise<Counters> {
  if (retries === 0 && isAmple(NOTHING_SPENT)) return NOTHING_SPENT;
  return turn.services.bus.read.counters(turn.run.id);
}

export const isGranted = (grant: RunGrant): grant is Extract<RunGrant, { reserved: Charge }> =>
  typeof grant === 'object' && 'reserved' in grant;

/** Holds a call's worst cost against the run's budget, if that has room. */
export async function reserveCall(step: Step, call: PlannedCall): Promise<RunGrant> {
  const { change, actor } = step;
  const { budget } = step.turn.run;
  const stored = await countersFor(step, (guess) => {
    const grant = grantFor(change, budget, guess, call);
    return isGranted(grant) && grant.maxOutputTokens === call.maxOutputTokens;
  });
  const grant = grantFor(change, budget, stored, call);
  if (!isGranted(grant)) return grant;
  reserve(change, budget, stored, call, grant.reserved);
  actor.reservation = { model: call.spec.ref, ...grant.reserved };
  return grant;
}

export function charge({ change, actor }: Step, cost: Charge): void {
  if (actor.reservation) settleReservation(change, actor.reservation, cost);
  actor.reservation = null;
}

export function countUsage(
  { turn, change }: Step,
  model: string,
  usage: Usage,
  nano_usd: number | null,
): void {
  const { name } = turn.agent;
  // A lead names its teammates anew in each run, so totals by those names would grow with the runs.
  const call = { team: turn.team, agent: turn.snapshot.added?.includes(name) ? '(teammates)' : name, model };
  const amounts = {
    [SPEND.input]: usage.input_tokens,
    [SPEND.cached]: usage.cached_tokens,
    [SPEND.cacheWrite]: usage.cache_write_tokens ?? 0,
    [SPEND.output]: usage.output_tokens,
    [SPEND.cost]: nano_usd ?? 0,
    [SPEND.unpricedCalls]: Number(nano_usd === null),
  };
  for (const [counter, amount] of Object.entries(amounts)) {
    if (amount === 0) continue;
    change.add(counter, amount);
    addToDay(change, turn.services.bus.keys, turn.run, counter, amount, call);
  }
}

/** After a crash nobody can estimate what the call cost, so it costs all that was reserved. */
export async function chargeCutOffCall(step: Step, estimate?: Charge): Promise<void> {
  const { turn, change, actor } = step;
  if (!actor.reservation) return;
  const { model, compaction, proxied } = actor.reservation;
  const cost = estimate ?? actor.reservation;
  const reason =
    (await standingOf(step)) === 'over'
      ? 'The work was stopped'
      : 'The call was interrupted, and is made again when the run goes on';
  const lost = { ...turn.who, model, reason, charged_tokens: cost.tokens };
  if (compaction) change.emit('compaction.failed', lost);
  else if (proxied) change.emit('proxy.failed', lost);
  else change.emit('model.failed', { ...lost, step: actor.steps });
  charge(step, cost);
}

/** Takes up to `wanted` delegations from the budget, and returns how many it got. */
export async function reserveDelegations(step: Step, wanted: number): Promise<number> {
  if (wanted === 0) return 0;
  const { change } = step;
  const { budget } = step.turn.run;
  const stored = await countersFor(step, (guess) => delegationsLeft(change, budget, guess) >= wanted);
  const granted = Math.min(wanted, delegationsLeft(change, budget, stored));
  takeDelegations(change, budget, stored, granted);
  return granted;
}

export async function budgetSpent(step: Step, why: string): Promise<Next> {
  const next = await park(step);
  if (next === 'parked') await askForPause(step.change, why);
  return next;
}
