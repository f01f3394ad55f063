import { stampOf } from '@convoke/bus';
import { chargeCaps, hasCaps, type PlannedCall, type TeamHold } from '@convoke/domain/budget';
import { runs } from '@convoke/domain/runs';
import { endpointKeyOf, unpricedCap, type ModelFailure, type ModelSpec } from '@convoke/models';
import { budgetSpent, isGranted, reserveCall } from '../../loop/budget';
import {
  afterCommit,
  mayStart,
  park,
  whileRunning,
  type Effect,
  type Next,
  type Rule,
  type Step,
} from '../../loop/step';
import type { Turn } from '../../loop/turn';
import { makeCall, type PaidCall } from './model-call';
import { takeFailure } from './model-failures';

/** How soon to look again when other calls' reservations fill a budget. It varies, so that no call is always last. */
const reservationWaitMs = () => 100 + Math.random() * 300;
/** The longest that a provider's own `requests_per_minute` or `tokens_per_minute` holds a call back. */
const BUCKET_MS = 60_000;

interface Waiting {
  call: PaidCall;
  endpointKey: string;
}

/** Opens a model call once its provider's rate limits, its agent's and its team's caps and its run's budget allow it. Each wait parks the actor. */
export async function payAndCall(step: Step, call: PaidCall): Promise<Next> {
  const { turn, actor } = step;
  const { bus, secrets } = turn.services;
  const { spec } = call;
  // A run's start checks this too, but not for a team or a model that joins it later.
  if (!spec.price && turn.run.budget.max_cost_usd) return refuse(step, unpricedCap(spec.ref));
  const waiting = { call, endpointKey: endpointKeyOf(spec, secrets) };
  // Limits that runs share are taken outside the run's commit. Without any, there is only the server's own word to heed.
  const sharesLimits = actor.trouble || hasCaps(turn) || demandsOf(call).length > 0;
  if (sharesLimits || (!spec.scripted && (await bus.permits.take(waiting.endpointKey, [])) > 0))
    return takeSharedLimits(turn, waiting);
  return open(step, waiting);
}

const refuse = (step: Step, reason: string) =>
  takeFailure(step, { kind: 'permanent', reason, billed: false }, 0);

async function open(step: Step, { call, endpointKey }: Waiting, hold?: TeamHold): Promise<Next> {
  const { inputTokens } = call;
  const { maxOutputTokens } = hold ?? call;
  const grant = (await mayStart(step)) && (await reserveCall(step, { ...call, maxOutputTokens }));
  if (grant && isGranted(grant)) {
    call.begun(step);
    return makeCall(step.turn, call, { ...grant, inputTokens, endpointKey, settle: hold?.settle });
  }
  const refused = whileRunning((next) => {
    if (!grant || grant === 'unsure') return afterCommit();
    return grant === 'wait' ? park(next, reservationWaitMs()) : budgetSpent(next, grant.spent);
  });
  const giveBack = hold?.settle;
  return giveBack ? () => giveBack().then(() => refused) : refused(step);
}

const takeSharedLimits =
  (turn: Turn, waiting: Waiting): Effect =>
  async (): Promise<Rule> => {
    const { call: planned, endpointKey } = waiting;
    const permit = await takePermit(turn, planned, endpointKey);
    if (typeof permit === 'object')
      return whileRunning((step) => takeFailure(step, permit, planned.inputTokens));
    if (permit > 0) return whileRunning((step) => park(step, permit));
    const grant = await chargeCaps(turn.services.bus, turn, planned, turn.lease);
    if (grant === 'wait') return whileRunning((step) => park(step, reservationWaitMs()));
    if ('spent' in grant)
      return whileRunning((step) => (grant.unpriced ? refuse : budgetSpent)(step, grant.spent));
    return (step) => open(step, waiting, grant);
  };

function demandsOf({ spec, inputTokens }: PlannedCall) {
  const { requests_per_minute: requests, tokens_per_minute: tokens } = spec.provider;
  return [
    ...(requests ? [{ bucket: 'requests', amount: 1, perMinute: requests }] : []),
    ...(tokens ? [{ bucket: 'tokens', amount: inputTokens, perMinute: tokens }] : []),
  ];
}

/** Returns how long the provider's own limits hold the call back, or a failure if its server has asked all to wait. */
async function takePermit(
  { services: { bus }, actor, run, lease }: Turn,
  planned: PlannedCall,
  endpointKey: string,
): Promise<number | ModelFailure> {
  const { ref, scripted }: ModelSpec = planned.spec;
  const demands = demandsOf(planned);
  if (scripted && demands.length === 0) return 0;
  const resumed =
    actor.trouble && actor.trouble.run_stamp !== stampOf(await lease.cache.stored(runs(run.id)));
  if (resumed) await bus.permits.unpause(endpointKey);
  const waitMs = await bus.permits.take(endpointKey, demands);
  if (waitMs <= (demands.length > 0 ? BUCKET_MS : 0)) return waitMs;
  const reason = `${ref} has asked for a wait until ${new Date(Date.now() + waitMs).toISOString().slice(11, 19)} UTC.`;
  return { kind: 'transient', trouble: 'rate_limit', reason, billed: false, retryAfterMs: waitMs };
}
