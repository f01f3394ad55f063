import { Problem, type Draft, type Message } from '@convoke/contracts';
import { briefings } from '@convoke/domain/actors';
import { SPEND } from '@convoke/domain/budget';
import { estimateTokens, replyFault, resolveModel, type ModelRequest, type ModelSpec } from '@convoke/models';
import { finishCalls, readyCalls, startCalls } from '../../loop/calls';
import { fitsWindow, writeBriefing } from '../../context/briefing';
import { compact, type Compacted } from '../../context/compaction';
import { tokensIn } from '../../context/history';
import { fitMessages, loadHistory, messagesOf } from '../../context/messages';
import { rosterOf, systemPrompt } from '../../context/prompt';
import { isSmall } from '../../context/window';
import { payAndCall, type PaidCall } from './model-call';
import { modelsOf, takeFailure } from './model-failures';
import { takeReply } from '../../loop/reply';
import { definitionOf } from '../../tools/catalogue';
import { fewTools } from '../../tools/offer';
import type { Outcome, Step, Turn } from '../../loop/turn';

const MAX_IMAGES = 8;
/** After the provider has said "too long", the estimate was wrong, and the next request must be smaller. */
const SHARE_AFTER_OVERFLOW = 0.7;

type Prepared = Pick<PaidCall, 'spec' | 'request' | 'first'> & Pick<Compacted, 'keep'>;

/** One model step. */
export async function think(turn: Turn): Promise<Outcome> {
  const prepared = await prepare(turn).catch(async (error: unknown): Promise<Outcome> => {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    const failure = { kind: 'permanent', reason: error.message, billed: false } as const;
    return turn.begin((step) => takeFailure(step, failure, 0));
  });
  if (typeof prepared === 'string') return prepared;
  return payAndCall(turn, asStep(turn, prepared)).finally(() => finishCalls(turn));
}

/** Returns an outcome if the actor must stop or wait before its request is ready. */
async function prepare(turn: Turn): Promise<Prepared | Outcome> {
  const { actor, team, run, services } = turn;
  const ref = modelsOf(turn)[actor.model.index] as string;
  const [spec, stored, history] = await Promise.all([
    resolveModel(ref, team.models.providers, services.settings.env),
    services.bus.read.get(briefings(run.id, actor.thread)),
    loadHistory(turn),
  ]);
  const window = Math.min(spec.contextWindow, actor.model.window ?? Infinity);
  const workedMs = turn.clock.stopwatch();
  const briefing = stored && fitsWindow(stored, window) ? stored : await writeBriefing(turn, window);
  if (!briefing) return turn.begin((): Outcome => 'go on');
  const first = ({ change }: Step) => {
    if (briefing === stored) return;
    change.put(briefings(run.id, actor.thread), briefing);
    change.cover(SPEND.workedMs, workedMs());
  };

  const all = [...turn.tools.values()];
  const tools = (isSmall(briefing.window) ? fewTools(turn, all) : all).map(definitionOf);
  const request: ModelRequest = {
    system: systemPrompt(turn, briefing, new Set(tools.map(({ name }) => name))),
    tools,
    messages: [],
    maxOutputTokens: outputCap(spec, window),
    members: rosterOf(turn).map(({ name }) => name),
    openCalls: actor.calls.map(({ id }) => id),
    agent: actor.agent,
    step: actor.steps,
    cacheKey: `${run.id}/${actor.thread}`,
  };
  const room = Math.min(
    window - request.maxOutputTokens - estimateTokens(request),
    actor.model.overflows > 0 ? tokensIn(messagesOf(history)) * SHARE_AFTER_OVERFLOW : Infinity,
  );
  const compacted = await compact(turn, history, room, { spec, request, first });
  if (typeof compacted === 'string') return compacted;
  const messages = fitMessages(compacted, room, window);
  const images = spec.vision ? await loadImages(turn, messages) : undefined;
  return { spec, first, keep: compacted.keep, request: { ...request, messages, images } };
}

const outputCap = ({ contextWindow, maxOutputTokens }: ModelSpec, window: number) =>
  window < contextWindow ? Math.min(maxOutputTokens, Math.ceil(window / 4)) : maxOutputTokens;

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

/** What a call leaves in the log and the transcript when it is the actor's next step. */
function asStep(turn: Turn, prepared: Prepared): PaidCall {
  const { lease } = turn;
  const { spec, request } = prepared;
  const about = { ...turn.who, step: request.step, model: spec.ref };
  return {
    ...prepared,
    onText: draftsOf(turn, request.step),
    begun: ({ change }) => void change.emit('model.called', about),
    failed(step, failure, chargedTokens) {
      const again = (failure.trouble && step.actor.trouble && true) || undefined;
      step.change.emit('model.failed', {
        ...about,
        reason: failure.reason,
        charged_tokens: chargedTokens,
        again,
      });
      return takeFailure(step, failure, estimateTokens(request));
    },
    async replied(step, reply, { usd, capped }) {
      const { change, actor } = step;
      const { message, usage } = reply;
      // A reply that the budget cut short is not the model's fault. It is asked for again once there is room.
      const cutShort = capped && reply.finish === 'length';
      const standing = await turn.standing(change);
      const unused = cutShort || standing === 'over';
      await prepared.keep?.(step);
      const fault = replyFault(reply, [...turn.tools.keys()]);
      change.emit('model.replied', {
        ...about,
        text: message.text,
        calls: message.calls.map(({ extra, ...call }) => call),
        usage,
        cost_usd: usd,
        fault: fault ?? undefined,
        unused: unused || undefined,
      });
      actor.model = { index: actor.model.index, window: actor.model.window, failures: 0, overflows: 0 };
      actor.faults = 0;
      if (!cutShort) actor.steps++;
      if (unused) return 'go on';
      await takeReply(step, message, fault);
      // Starting its calls here saves a commit of their own.
      const mayStart =
        standing === 'running' && !actor.gave_up && !lease.stopping.aborted && !lease.signal.aborted;
      return mayStart ? startCalls(step, readyCalls(turn, actor)) : 'go on';
    },
  };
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
