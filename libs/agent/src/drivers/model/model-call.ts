import { crashPoint, stampOf, Superseded } from '@convoke/bus';
import { budgetTokens } from '@convoke/contracts';
import { hideTrouble, type Actor } from '@convoke/domain/actors';
import { NANO_PER_USD, SPEND } from '@convoke/domain/budget';
import { runs } from '@convoke/domain/runs';
import {
  callModel,
  costUsd,
  endpointKeyOf,
  estimateTokens,
  type ModelFailure,
  type ModelOutcome,
  type ModelReply,
  type ModelRequest,
  type ModelSpec,
} from '@convoke/models';
import { ATTRIBUTES } from '@convoke/platform';
import { MAX_RETRY_AFTER_MS } from '../../loop/back-off';
import {
  budgetSpent,
  charge,
  chargeCutOffCall,
  countUsage,
  NO_CHARGE,
  nanoUsd,
  reservationFor,
  reserve,
  type Charge,
} from '../../loop/budget';
import { chargeCaps } from './manager-caps';
import { takeFailure } from './model-failures';
import type { Outcome, Step, Turn } from '../../loop/turn';

/** How soon to look again when other calls' reservations fill a budget. It varies, so that no call is always last. */
const reservationWaitMs = () => 100 + Math.random() * 300;
/** The longest that a provider's own `requests_per_minute` or `tokens_per_minute` holds a call back. */
const BUCKET_MS = 60_000;

/** One call to a model, and what its caller adds to the commits that pay for it. */
export interface PaidCall {
  spec: ModelSpec;
  request: ModelRequest;
  onText?: (text: string) => void;
  /** For the first commit, whether that begins the call or parks. */
  first(step: Step): void;
  begun(step: Step): void;
  failed(step: Step, failure: ModelFailure, chargedTokens: number): Promise<Outcome>;
  /** `capped` says that the budget had shrunk the room for the reply. */
  replied(step: Step, reply: ModelReply, terms: { usd: number; capped: boolean }): Promise<Outcome>;
}

/** Reserve, call, record. Every wait on the way parks the actor. */
export async function payAndCall(turn: Turn, call: PaidCall): Promise<Outcome> {
  const { spec, request } = call;
  const begin = <T>(rule: (step: Step) => Promise<T>) =>
    turn.begin((step) => {
      call.first(step);
      return rule(step);
    });
  const inputTokens = estimateTokens(request);
  const endpointKey = endpointKeyOf(spec, turn.services.secrets);
  const permit = await takePermit(turn, spec, endpointKey, inputTokens);
  if (typeof permit === 'object') return begin((step) => takeFailure(step, permit, inputTokens));
  if (permit > 0) return begin((step) => turn.park(step, permit));

  const team = await chargeCaps(turn, spec, inputTokens, request.maxOutputTokens);
  if (team === 'wait') return begin((step) => turn.park(step, reservationWaitMs()));
  if ('spent' in team) return begin((step) => budgetSpent(step, team.spent));
  const granted = await begin(async (step) => {
    const grant = await reserve(step, spec, inputTokens, team.maxOutputTokens);
    if (grant === 'wait') return turn.park(step, reservationWaitMs());
    if ('spent' in grant) return budgetSpent(step, grant.spent);
    call.begun(step);
    return grant;
  });
  if (typeof granted === 'string') {
    await team.settle();
    return granted;
  }
  const { cost, next = 'go on' } = await callAndRecord(turn, call, endpointKey, granted.maxOutputTokens);
  await team.settle(cost);
  return next;
}

/** Returns how long the provider's own limits hold the call back, or a failure if its server has asked all to wait. */
async function takePermit(
  { services: { bus }, actor, run, lease }: Turn,
  { ref, provider, scripted }: ModelSpec,
  endpointKey: string,
  inputTokens: number,
): Promise<number | ModelFailure> {
  const { requests_per_minute: requests, tokens_per_minute: tokens } = provider;
  const demands = [
    ...(requests ? [{ bucket: 'requests', amount: 1, perMinute: requests }] : []),
    ...(tokens ? [{ bucket: 'tokens', amount: inputTokens, perMinute: tokens }] : []),
  ];
  if (scripted && demands.length === 0) return 0;
  const resumed = actor.trouble && actor.trouble.run_stamp !== stampOf(await lease.memo.stored(runs(run.id)));
  if (resumed) await bus.permits.unpause(endpointKey);
  const waitMs = await bus.permits.take(endpointKey, demands);
  if (waitMs <= (demands.length > 0 ? BUCKET_MS : 0)) return waitMs;
  const reason = `${ref} has asked for a wait until ${new Date(Date.now() + waitMs).toISOString().slice(11, 19)} UTC.`;
  return { kind: 'transient', trouble: 'rate_limit', reason, billed: false, retryAfterMs: waitMs };
}

/**
 * Makes the call, and returns how long it was work. A try after trouble is part of the wait until the model writes: only
 * then does the run's time go on, and the wait is no longer shown.
 */
async function timedCall(
  turn: Turn,
  { spec, request, onText }: PaidCall,
  maxOutputTokens: number,
): Promise<{ outcome: ModelOutcome; workedMs: number }> {
  const { lease, services, actor, clock } = turn;
  const signal = AbortSignal.any([lease.signal, lease.stopping]);
  const startMs = Date.now();
  let workFromMs = startMs;
  if (isRetrying(actor)) clock.stop();
  const onOutput = () => {
    if (!clock.isStopped) return;
    clock.start();
    workFromMs = Date.now();
    // If this fails, so does the commit of the outcome, which comes after it.
    turn.commit(({ change }) => hideTrouble(change, actor)).catch(() => {});
  };
  const outcome = await callModel(
    spec,
    { ...request, maxOutputTokens },
    { signal, secrets: services.secrets, onText, onOutput },
  );
  crashPoint('model:answered', request.agent);
  traceCall(turn, spec, outcome, startMs);
  const metTrouble = !outcome.ok && outcome.failure.trouble;
  if (metTrouble) clock.stop();
  const workedMs = clock.isStopped ? 0 : Date.now() - workFromMs;
  clock.start();
  return { outcome, workedMs };
}

const isRetrying = ({ trouble, model }: Actor) => Boolean(trouble ?? model.passing);

/** Returns what the call cost. */
async function callAndRecord(
  turn: Turn,
  call: PaidCall,
  endpointKey: string,
  maxOutputTokens: number,
): Promise<{ cost: Charge; next?: Outcome }> {
  const { services } = turn;
  const { spec, request } = call;
  const reserved = turn.actor.reservation ?? NO_CHARGE;
  const { outcome, workedMs } = await timedCall(turn, call, maxOutputTokens);

  if (!outcome.ok) {
    const { failure } = outcome;
    const stopped = failure.kind === 'aborted';
    if (stopped && turn.lease.signal.reason instanceof Superseded) return { cost: reserved };
    if (failure.retryAfterMs && failure.kind === 'transient')
      await services.bus.permits.pause(endpointKey, Math.min(failure.retryAfterMs, MAX_RETRY_AFTER_MS));
    const written = Math.min(failure.outputTokens ?? Infinity, maxOutputTokens);
    // With no sign of an outage, a silent model may have been at work.
    const billed = failure.billed || (stopped && !isRetrying(turn.actor));
    const cost = billed ? reservationFor(spec, estimateTokens(request), written) : NO_CHARGE;
    const next = await turn.commit(async (step): Promise<Outcome> => {
      step.change.cover(SPEND.workedMs, workedMs);
      if (stopped) {
        await chargeCutOffCall(step, cost);
        return 'go on';
      }
      charge(step, cost);
      return call.failed(step, failure, cost.tokens);
    });
    return { cost, next };
  }

  const { usage } = outcome;
  const cost = { tokens: budgetTokens(usage), nano_usd: nanoUsd(costUsd(spec, usage)) };
  const next = await turn.commit((step) => {
    charge(step, cost);
    countUsage(step, usage, cost.nano_usd);
    step.change.cover(SPEND.workedMs, workedMs);
    const capped = maxOutputTokens < request.maxOutputTokens;
    return call.replied(step, outcome, { usd: cost.nano_usd / NANO_PER_USD, capped });
  });
  return { cost, next };
}

function traceCall(turn: Turn, spec: ModelSpec, outcome: ModelOutcome, startMs: number): void {
  turn.services.tracing.record({
    name: `chat ${spec.name}`,
    kind: 'client',
    parent: turn.traceparent,
    startMs,
    error: outcome.ok ? undefined : outcome.failure.kind,
    attributes: {
      [ATTRIBUTES.operation]: 'chat',
      [ATTRIBUTES.provider]: spec.providerName,
      [ATTRIBUTES.requestModel]: spec.name,
      [ATTRIBUTES.agentName]: turn.agent.name,
      ...(outcome.ok && {
        [ATTRIBUTES.responseModel]: outcome.responseModel,
        [ATTRIBUTES.finishReasons]: [outcome.finish],
        [ATTRIBUTES.inputTokens]: outcome.usage.input_tokens,
        [ATTRIBUTES.outputTokens]: outcome.usage.output_tokens,
        [ATTRIBUTES.cachedTokens]: outcome.usage.cached_tokens,
        [ATTRIBUTES.cacheWriteTokens]: outcome.usage.cache_write_tokens ?? 0,
      }),
    },
  });
}
