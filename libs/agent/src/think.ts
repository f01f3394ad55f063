import { crashPoint } from '@convoke/bus';
import { Problem, type Draft, type Message } from '@convoke/contracts';
import {
  callModel,
  costUsd,
  estimateTokens,
  replyFault,
  resolveModel,
  type ModelOutcome,
  type ModelRequest,
  type ModelSpec,
} from '@convoke/models';
import { ATTRIBUTES } from '@convoke/platform';
import { NANO_PER_USD, SPEND } from '@convoke/state';
import { budgetSpent, charge, countUsage, nanoUsd, reserve, type Charge } from './budget';
import { finishCalls, readyCalls, startCalls } from './calls';
import { contextFor } from './context/messages';
import { modelsOf, takeFailure } from './model-failures';
import { rosterOf, systemPrompt } from './context/prompt';
import { takeReply } from './reply';
import { chargeTeam } from './team-caps';
import { definitionOf } from './tools/catalogue';
import type { Outcome, Turn } from './turn';

/** How soon to look again when other calls' reservations fill the budget. */
const RESERVATION_WAIT_MS = 250;
const MAX_IMAGES = 8;
const NO_CHARGE: Charge = { tokens: 0, nano_usd: 0 };

/** One model step: reserve, call, record. Every wait on the way parks the actor. */
export async function think(turn: Turn): Promise<Outcome> {
  const waitFor = (ms: number) => turn.begin((step) => turn.park(step, ms));
  const { not_before: notBefore } = turn.actor.model;
  if (notBefore > Date.now()) return waitFor(notBefore - Date.now());

  const prepared = await prepare(turn).catch((error: unknown) => {
    if (error instanceof Problem && error.kind !== 'unavailable') return error;
    throw error;
  });
  if (prepared instanceof Problem) {
    return (
      (await turn.begin((step) =>
        takeFailure(step, { kind: 'permanent', reason: prepared.message, billed: false }, 0),
      )) ?? 'go on'
    );
  }
  const { spec, request } = prepared;
  const inputTokens = estimateTokens(request);
  const permitInMs = await takePermit(turn, spec, inputTokens);
  if (permitInMs > 0) return waitFor(permitInMs);

  const team = await chargeTeam(turn, spec, inputTokens, request.maxOutputTokens);
  if ('spent' in team) return turn.begin((step) => budgetSpent(step, team.spent));
  const granted = await turn.begin(async (step) => {
    const grant = await reserve(step, spec, inputTokens, team.maxOutputTokens);
    if (grant === 'wait') return turn.park(step, RESERVATION_WAIT_MS);
    if ('spent' in grant) return budgetSpent(step, grant.spent);
    step.change.emit('model.called', { ...turn.who, step: step.actor.steps, model: spec.ref });
    return grant;
  });
  if (typeof granted === 'string') {
    await team.settle();
    return granted;
  }

  const capped = granted.maxOutputTokens < request.maxOutputTokens;
  const { cost, next = 'go on' } = await callAndRecord(turn, spec, { ...request, ...granted }, capped);
  await team.settle(cost).finally(() => finishCalls(turn));
  return next;
}

async function prepare(turn: Turn): Promise<{ spec: ModelSpec; request: ModelRequest }> {
  const { actor, team, run } = turn;
  const spec = await resolveModel(
    modelsOf(turn)[actor.model.index] as string,
    team.models.providers,
    turn.services.settings.env,
  );
  const window = Math.min(spec.contextWindow, actor.model.window ?? Infinity);
  const maxOutputTokens =
    window < spec.contextWindow
      ? Math.min(spec.maxOutputTokens, Math.ceil(window / 4))
      : spec.maxOutputTokens;
  const fixed = { system: systemPrompt(turn), tools: [...turn.tools.values()].map(definitionOf) };
  const messages = await contextFor(
    turn,
    window - maxOutputTokens - estimateTokens({ ...fixed, messages: [] }),
    window,
  );
  const members = rosterOf(turn).map(({ name }) => name);
  return {
    spec,
    request: {
      ...fixed,
      messages,
      maxOutputTokens,
      members,
      images: spec.vision ? await loadImages(turn, messages) : undefined,
      openCalls: actor.calls.map(({ id }) => id),
      agent: actor.agent,
      step: actor.steps,
      cacheKey: `${run.id}/${actor.id}`,
    },
  };
}

async function loadImages({ services }: Turn, messages: Message[]): Promise<Map<string, Buffer>> {
  const latest = messages
    .flatMap((message) => (message.role === 'user' && message.images) || [])
    .slice(-MAX_IMAGES);
  return new Map(
    await Promise.all(
      latest.map(async ({ blob }) => [blob, await services.workspaces.blobs.get(blob)] as const),
    ),
  );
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

/** Returns what the call cost. `capped` says that the budget has shrunk the room for its reply. */
async function callAndRecord(
  turn: Turn,
  spec: ModelSpec,
  request: ModelRequest,
  capped: boolean,
): Promise<{ cost: Charge; next?: Outcome }> {
  const { lease, services } = turn;
  const reserved = turn.actor.reservation ?? NO_CHARGE;
  const startMs = Date.now();
  const outcome = await callModel(spec, request, {
    signal: AbortSignal.any([lease.signal, lease.stopping]),
    secrets: services.secrets,
    onText: draftsOf(turn, request.step),
  });
  crashPoint('model:answered', turn.agent.name);
  traceCall(turn, spec, outcome, startMs);

  if (!outcome.ok) {
    const { failure } = outcome;
    if (failure.kind === 'aborted') return { cost: reserved };
    if (failure.retryAfterMs && failure.kind === 'transient')
      await services.bus.permits.pause(spec.endpointKey, failure.retryAfterMs);
    const cost = failure.billed ? reserved : NO_CHARGE;
    await turn.commit(async (step) => {
      charge(step, cost);
      step.change.cover(SPEND.workedMs, Date.now() - startMs);
      step.change.emit('model.failed', {
        ...turn.who,
        step: request.step,
        model: spec.ref,
        reason: failure.reason,
        charged_tokens: cost.tokens,
      });
      await takeFailure(step, failure, estimateTokens(request));
    });
    return { cost };
  }

  const { message, usage } = outcome;
  const cost = { tokens: usage.input_tokens + usage.output_tokens, nano_usd: nanoUsd(costUsd(spec, usage)) };
  const next = await turn.commit(async (step): Promise<Outcome> => {
    const { change, actor } = step;
    charge(step, cost);
    countUsage(step, usage, cost.nano_usd);
    change.cover(SPEND.workedMs, Date.now() - startMs);
    const calls = message.calls.map(({ extra, ...call }) => call);
    // A reply that the budget cut short is not the model's fault. It is asked for again once there is room.
    const cutShort = capped && outcome.finish === 'length';
    const standing = await turn.standing(change);
    const unused = cutShort || standing === 'over';
    const fault = replyFault(outcome, [...turn.tools.keys()]);
    change.emit('model.replied', {
      ...turn.who,
      step: request.step,
      model: spec.ref,
      text: message.text,
      calls,
      usage,
      cost_usd: cost.nano_usd / NANO_PER_USD,
      fault: fault ?? undefined,
      unused: unused || undefined,
    });
    actor.model = { ...actor.model, failures: 0, overflows: 0 };
    actor.faults = 0;
    if (!cutShort) actor.steps++;
    if (unused) return 'go on';
    await takeReply(step, message, fault);
    // Starting its calls here saves a commit of their own.
    const mayStart =
      standing === 'running' && !actor.gave_up && !lease.stopping.aborted && !lease.signal.aborted;
    return mayStart ? startCalls(step, readyCalls(turn, actor)) : 'go on';
  });
  return { cost, next };
}

/** Lets whoever watches see the top agent write, unless its words need approval first. */
function draftsOf(
  { run, actor, snapshot, services: { bus, secrets } }: Turn,
  step: number,
): ((text: string) => void) | undefined {
  if (actor.task || snapshot.teams.some(({ policies }) => policies.require_approval_for_messages))
    return undefined;
  return (text) => {
    const draft: Draft = { type: 'draft', run: run.id, data: { step, text: secrets.redact(text) } };
    bus.redis.publish(bus.keys.draftChannel(), JSON.stringify(draft)).catch(() => {});
  };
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
