import { crashPoint } from '@convoke/bus';
import { budgetTokens } from '@convoke/contracts';
import {
  callModel,
  costUsd,
  estimateTokens,
  type ModelFailure,
  type ModelOutcome,
  type ModelReply,
  type ModelRequest,
  type ModelSpec,
} from '@convoke/models';
import { ATTRIBUTES } from '@convoke/platform';
import { NANO_PER_USD, SPEND } from '@convoke/state';
import { budgetSpent, charge, countUsage, nanoUsd, reserve, type Charge } from './budget';
import { chargeTeam } from './team-caps';
import type { Outcome, Step, Turn } from './turn';

/** How soon to look again when other calls' reservations fill the budget. */
const RESERVATION_WAIT_MS = 250;
const NO_CHARGE: Charge = { tokens: 0, nano_usd: 0 };

/** One call to a model, and what its caller adds to the commits that pay for it. */
export interface PaidCall {
  spec: ModelSpec;
  request: ModelRequest;
  onText?: (text: string) => void;
  /** For the first commit, whether that begins the call or parks. */
  first(step: Step): void;
  begun(step: Step): void;
  failed(step: Step, failure: ModelFailure, chargedTokens: number): Promise<void>;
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
  const permitInMs = await takePermit(turn, spec, inputTokens);
  if (permitInMs > 0) return begin((step) => turn.park(step, permitInMs));

  const team = await chargeTeam(turn, spec, inputTokens, request.maxOutputTokens);
  if ('spent' in team) return begin((step) => budgetSpent(step, team.spent));
  const granted = await begin(async (step) => {
    const grant = await reserve(step, spec, inputTokens, team.maxOutputTokens);
    if (grant === 'wait') return turn.park(step, RESERVATION_WAIT_MS);
    if ('spent' in grant) return budgetSpent(step, grant.spent);
    call.begun(step);
    return grant;
  });
  if (typeof granted === 'string') {
    await team.settle();
    return granted;
  }
  const { cost, next = 'go on' } = await callAndRecord(turn, call, granted.maxOutputTokens);
  await team.settle(cost);
  return next;
}

function takePermit(
  turn: Turn,
  { endpointKey, provider, scripted }: ModelSpec,
  inputTokens: number,
): Promise<number> | number {
  const { requests_per_minute: requests, tokens_per_minute: tokens } = provider;
  const demands = [
    ...(requests ? [{ bucket: 'requests', amount: 1, perMinute: requests }] : []),
    ...(tokens ? [{ bucket: 'tokens', amount: inputTokens, perMinute: tokens }] : []),
  ];
  return scripted && demands.length === 0 ? 0 : turn.services.bus.permits.take(endpointKey, demands);
}

/** Returns what the call cost. */
async function callAndRecord(
  turn: Turn,
  call: PaidCall,
  maxOutputTokens: number,
): Promise<{ cost: Charge; next?: Outcome }> {
  const { lease, services } = turn;
  const { spec, request, onText } = call;
  const reserved = turn.actor.reservation ?? NO_CHARGE;
  const signal = AbortSignal.any([lease.signal, lease.stopping]);
  const startMs = Date.now();
  const outcome = await callModel(
    spec,
    { ...request, maxOutputTokens },
    { signal, secrets: services.secrets, onText },
  );
  crashPoint('model:answered', request.agent);
  traceCall(turn, spec, outcome, startMs);

  if (!outcome.ok) {
    const { failure } = outcome;
    if (failure.kind === 'aborted') return { cost: reserved };
    if (failure.retryAfterMs && failure.kind === 'transient')
      await services.bus.permits.pause(spec.endpointKey, failure.retryAfterMs);
    const cost = failure.billed ? reserved : NO_CHARGE;
    await turn.commit((step) => {
      charge(step, cost);
      step.change.cover(SPEND.workedMs, Date.now() - startMs);
      return call.failed(step, failure, cost.tokens);
    });
    return { cost };
  }

  const { usage } = outcome;
  const cost = { tokens: budgetTokens(usage), nano_usd: nanoUsd(costUsd(spec, usage)) };
  const next = await turn.commit((step) => {
    charge(step, cost);
    countUsage(step, usage, cost.nano_usd);
    step.change.cover(SPEND.workedMs, Date.now() - startMs);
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
