import { crashPoint, Superseded } from '@convoke/bus';
import { budgetTokens } from '@convoke/contracts';
import { hideTrouble, type Actor } from '@convoke/domain/actors';
import {
  NANO_PER_USD,
  nanoUsd,
  NO_CHARGE,
  SPEND,
  worstCharge,
  type Charge,
  type PlannedCall,
} from '@convoke/domain/budget';
import { noteProviderCall } from '@convoke/domain/health';
import {
  callModel,
  replyCostUsd,
  type CallOptions,
  type ModelFailure,
  type ModelOutcome,
  type ModelReply,
  type ModelRequest,
  type ModelSpec,
} from '@convoke/models';
import { ATTRIBUTES } from '@convoke/platform';
import { MAX_RETRY_AFTER_MS } from '../../loop/back-off';
import { charge, chargeCutOffCall, countUsage } from '../../loop/budget';
import { endWait, type Effect, type Next, type Rule, type Step } from '../../loop/step';
import type { Turn } from '../../loop/turn';

/** One call to a model, and what its caller adds to the commits that pay for it. */
export interface PaidCall extends PlannedCall {
  send(options: CallOptions & { maxOutputTokens: number }): Promise<ModelOutcome>;
  begun(step: Step): void;
  failed(step: Step, failure: ModelFailure, chargedTokens: number): Promise<Next>;
  /** `capped` says that the budget had shrunk the room for the reply. */
  replied(step: Step, reply: ModelReply, terms: { usd: number | null; capped: boolean }): Promise<Next>;
}

/** The part of a call that sends a request of Convoke's own. */
export const sending = (
  spec: ModelSpec,
  request: ModelRequest,
  inputTokens: number,
  onText?: CallOptions['onText'],
): Pick<PaidCall, keyof PlannedCall | 'send'> => ({
  spec,
  inputTokens,
  maxOutputTokens: request.maxOutputTokens,
  send: ({ maxOutputTokens, ...options }) =>
    callModel(spec, { ...request, maxOutputTokens }, { ...options, onText }),
});

/** What a call has been granted. */
export interface Terms {
  inputTokens: number;
  maxOutputTokens: number;
  reserved: Charge;
  endpointKey: string;
  /** Corrects what its team's caps were charged. */
  settle?: (cost: Charge) => Promise<void>;
}

/** Makes a call that is reserved for. */
export const makeCall =
  (turn: Turn, call: PaidCall, terms: Terms): Effect =>
  async (record) => {
    const { outcome, workedMs } = await timedCall(turn, call, terms.maxOutputTokens, record);
    const { cost, rule } = outcome.ok
      ? replied(call, outcome, terms)
      : await failed(turn, call, outcome.failure, terms);
    // The caps were charged in full, so a correction that fails can only count too much.
    const settle = () => terms.settle?.(cost).catch(() => {});
    if (!outcome.ok) await settle();
    if (!rule) return undefined;
    return async (step): Promise<Next> => {
      step.change.cover(SPEND.workedMs, workedMs);
      const next = await rule(step);
      if (!outcome.ok || !terms.settle || next === 'parked') return next;
      // A reply is recorded first, since it was paid for.
      return async (recordPart) => {
        await settle();
        return next === 'go on' ? undefined : next(recordPart);
      };
    };
  };

function replied(call: PaidCall, reply: ModelReply, terms: Terms): { cost: Charge; rule?: Rule } {
  const { usage } = reply;
  const usd = replyCostUsd(call.spec, reply);
  const cost = { tokens: budgetTokens(usage), nano_usd: nanoUsd(usd ?? 0) };
  const capped = terms.maxOutputTokens < call.maxOutputTokens;
  const rule: Rule = (step) => {
    charge(step, cost);
    countUsage(step, call.spec.ref, usage, usd && cost.nano_usd);
    endWait(step);
    return call.replied(step, reply, { usd: usd && cost.nano_usd / NANO_PER_USD, capped });
  };
  return { cost, rule };
}

async function failed(
  turn: Turn,
  call: PaidCall,
  failure: ModelFailure,
  { reserved, endpointKey, inputTokens, maxOutputTokens }: Terms,
): Promise<{ cost: Charge; rule?: Rule }> {
  const stopped = failure.kind === 'aborted';
  if (stopped && turn.lease.signal.reason instanceof Superseded) return { cost: reserved };
  if (failure.retryAfterMs && failure.kind === 'transient')
    await turn.services.bus.permits.pause(endpointKey, Math.min(failure.retryAfterMs, MAX_RETRY_AFTER_MS));
  const written = Math.min(failure.outputTokens ?? Infinity, maxOutputTokens);
  // With no sign of an outage, a silent model may have been at work.
  const billed = failure.billed || (stopped && !isRetrying(turn.actor));
  const cost = billed ? worstCharge(call.spec, failure.inputTokens ?? inputTokens, written) : NO_CHARGE;
  const rule: Rule = async (step) => {
    if (stopped) {
      await chargeCutOffCall(step, cost);
      return 'go on';
    }
    charge(step, cost);
    return call.failed(step, failure, cost.tokens);
  };
  return { cost, rule };
}

/**
 * Makes the call, and returns how long it was work. A try after trouble is part of the wait until the model writes: only
 * then does the run's time go on, and the wait is no longer shown.
 */
async function timedCall(
  turn: Turn,
  call: PaidCall,
  maxOutputTokens: number,
  record: Parameters<Effect>[0],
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
    record(({ change }) => hideTrouble(change, actor)).catch(() => {});
  };
  const outcome = await call.send({ signal, secrets: services.secrets, onOutput, maxOutputTokens });
  crashPoint('model:answered', actor.agent);
  traceCall(turn, call.spec, outcome, startMs);
  noteProvider(turn, call.spec, outcome);
  const metTrouble = !outcome.ok && outcome.failure.trouble;
  if (metTrouble) clock.stop();
  const workedMs = clock.isStopped ? 0 : Date.now() - workFromMs;
  clock.start();
  return { outcome, workedMs };
}

const isRetrying = ({ trouble, model }: Actor) => Boolean(trouble ?? model.passing);

/** For the health report. A failure that lies with the request says nothing of the provider. */
function noteProvider({ services, team }: Turn, spec: ModelSpec, outcome: ModelOutcome): void {
  const call = { team: team.name, team_uid: team.uid, provider: spec.providerName, model: spec.ref };
  if (outcome.ok) return noteProviderCall(services.bus, call);
  const { trouble: kind, reason } = outcome.failure;
  if (kind) noteProviderCall(services.bus, { ...call, trouble: { kind, reason } });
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
