import { durationMs, Problem } from '@convoke/contracts';
import type { ModelFailure } from './failures';
import { learnedRules, lessonsIn, NO_RESPONSES, type Lesson } from './lessons';
import { anthropic } from './native/anthropic';
import { responses } from './native/responses';
import { openAiCompatible } from './openai-compatible';
import { capIn } from './options';
import { learnedCaps, lowerCap } from './output-cap';
import { silentOverflow } from './overflow';
import { postForEvents, type Ending } from './post';
import type { Protocol, Question } from './protocol';
import { clipped, judgeRefusal, type Refusal } from './refusals';
import type { ModelOutcome, ModelRequest } from './request';
import { playScript } from './scripted';
import { credentialsOf, endpointKeyOf, type ModelSpec, type SecretSource } from './spec';

export const PROTOCOLS = { 'openai-compatible': openAiCompatible, 'openai-responses': responses, anthropic };
const HEADERS = { 'content-type': 'application/json', accept: 'application/json', 'user-agent': 'convoke' };
export const DEFAULT_SILENCE = '4m';
/** An event holds far more than its text, and no model reasons faster than this out of sight. */
const CHARS_PER_TOKEN = 4;
const MAX_TOKENS_PER_MS = 0.5;
const SHOW_EVERY_MS = 80;
/** Up to here, each event is looked at for the first words. Beyond, a long thought would be searched too often. */
const EAGER_CHARS = 50_000;
/** An error inside a stream may have no status. */
const REMEDIABLE = [400, 404, undefined];

export interface CallOptions {
  signal: AbortSignal;
  secrets: SecretSource;
  /** Gets all the text so far, now and then while it grows. */
  onText?: (text: string) => void;
  /** Called when the model begins to write or to reason. */
  onOutput?: () => void;
  /** Gets what a failed call met, for a caller that words it by itself. It is not redacted. */
  onFault?: (fault: Ending) => void;
}

interface Call extends CallOptions {
  spec: ModelSpec;
  protocol: Protocol;
  url: URL;
  headers: Record<string, string>;
  /** Only for Convoke's own calls to a server that is declared to speak Chat Completions. */
  learner?: Learner;
}

interface Learner {
  /** Makes the call anew with those of the lessons that it has not had yet. Undefined if there is none. */
  retry(lessons: Lesson[]): Promise<ModelOutcome> | undefined;
  replied(lesson: Lesson | undefined): void;
}

/** Makes one try. A failure is a value: whether and when to try again is the caller's to decide, and to record. */
export async function callModel(
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
): Promise<ModelOutcome> {
  const { kind } = spec.provider;
  if (kind === 'mock') return playScript(spec, request);
  const outcome = await (kind === 'openai-compatible'
    ? callAndLearn(spec, request, options, [])
    : callOver(PROTOCOLS[kind], spec, request, options));
  const failure = outcome.ok && silentOverflow(outcome, request, spec);
  return failure ? { ok: false, failure } : outcome;
}

/** "Compatible" servers differ in what they refuse, so each call follows what its server has shown of itself. */
function callAndLearn(
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
  tried: Lesson[],
): Promise<ModelOutcome> {
  const key = () => `${endpointKeyOf(spec, options.secrets)} ${spec.name} ${spec.wire.responses}`;
  const known = Object.assign({}, learnedRules.size > 0 && learnedRules.get(key()), ...tried) as Lesson;
  const wire = { ...spec.wire, ...known };
  const kind = ['likely', 'served'].includes(wire.responses) ? 'openai-responses' : 'openai-compatible';
  const learner: Learner = {
    retry(lessons) {
      const fresh = lessons.filter((lesson) => !tried.includes(lesson));
      return fresh.length > 0 ? callAndLearn(spec, request, options, [...tried, ...fresh]) : undefined;
    },
    replied(shown) {
      const lesson = wire.responses === 'likely' ? ({ responses: 'served' } as const) : shown;
      if (lesson || tried.length > 0) learnedRules.set(key(), { ...known, ...lesson });
    },
  };
  const taught = { ...spec, wire, provider: { ...spec.provider, kind } } satisfies ModelSpec;
  return callOver(PROTOCOLS[kind], taught, request, options, learner);
}

export async function callOver(
  protocol: Protocol,
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
  learner?: Learner,
): Promise<ModelOutcome> {
  let call: Call | undefined;
  try {
    call = { ...callTo(protocol, spec, options), learner };
    return await ask(request, call);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // Only the credentials can keep a call from being made up.
    const kind = call ? ({ kind: 'permanent' } as const) : ({ kind: 'account', trouble: 'key' } as const);
    return failed({ ...kind, reason: error.message, billed: false }, options);
  }
}

function callTo(protocol: Protocol, spec: ModelSpec, options: CallOptions): Call {
  const { baseUrl, apiKey, headers: own } = credentialsOf(spec, options.secrets);
  const url = new URL(baseUrl);
  url.pathname = protocol.path(url.pathname.replace(/\/+$/, ''));
  const headers: Call['headers'] = { ...HEADERS, ...protocol.headers(apiKey), ...own };
  for (const [name, items] of Object.entries(protocol.listHeaders ?? {})) {
    const written = Object.keys(own).find((each) => each.toLowerCase() === name);
    headers[written ?? name] = written ? `${own[written]},${items}` : items;
  }
  return { ...options, spec, protocol, url, headers };
}

const modelKey = ({ url, spec }: Call) => `${url.href} ${spec.name}`;

function ask(request: ModelRequest, call: Call): Promise<ModelOutcome> {
  const maxOutputTokens = Math.min(
    request.maxOutputTokens,
    capIn(call.spec.provider),
    learnedCaps.get(modelKey(call)) ?? Infinity,
  );
  const capped = { ...request, maxOutputTokens };
  return put(call.protocol.ask(call.spec, capped), capped, call);
}

async function put(question: Question, request: ModelRequest, call: Call): Promise<ModelOutcome> {
  const { json, reader } = question;
  const { spec, url, headers, signal, onText, onOutput, learner } = call;
  /** Once the model has `begun` its output, the provider will charge for the call. */
  const heard: { begun: boolean; refusal?: Refusal } = { begun: false };
  let shownAt = 0;
  let chars = 0;
  const startMs = Date.now();
  const ending = await postForEvents({
    url,
    headers: question.headers ? { ...question.headers, ...headers } : headers,
    json,
    signal,
    silenceMs: durationMs(spec.provider.timeout ?? DEFAULT_SILENCE),
    onEvent(data) {
      if (heard.refusal || !data || data.startsWith('[DONE]')) return undefined;
      chars += data.length;
      heard.refusal = reader.add(JSON.parse(data), data);
      if (!heard.begun && reader.hasOutput) {
        heard.begun = true;
        onOutput?.();
      }
      if (onText && Date.now() - shownAt >= SHOW_EVERY_MS) {
        const { spoken } = reader;
        if (spoken || chars > EAGER_CHARS) shownAt = Date.now();
        if (spoken) onText(spoken);
      }
      return reader.busy;
    },
  });

  const { begun, refusal: interruption } = heard;
  const outputTokens = Math.ceil(chars / CHARS_PER_TOKEN + (Date.now() - startMs) * MAX_TOKENS_PER_MS);
  const refusal = interruption ?? (ending.how === 'refused' ? ending.refusal : undefined);
  if (refusal) return afterRefusal(refusal, { question, request, begun, outputTokens }, call);
  const reply = reader.reply();
  if (reply) {
    learner?.replied(reader.lesson);
    return reply;
  }
  // A gateway may answer a route that it lacks with its home page.
  const isNoStream = ending.how === 'closed' && chars === 0;
  const overChat = isNoStream && spec.wire.responses === 'likely' && learner?.retry([NO_RESPONSES]);
  if (overChat) return overChat;
  call.onFault?.(ending);
  return failed(
    { ...judgeEnding(ending as Exclude<Ending, { how: 'refused' }>, begun, call), outputTokens },
    call,
  );
}

interface Try {
  question: Question;
  request: ModelRequest;
  begun: boolean;
  outputTokens: number;
}

async function afterRefusal(
  refusal: Refusal,
  { question, request, begun, outputTokens }: Try,
  call: Call,
): Promise<ModelOutcome> {
  const { spec, secrets, learner } = call;
  const message = secrets.redact(refusal.message);
  const reply = question.replyIn?.({ ...refusal, message: clipped(message) });
  if (reply) return reply;
  const isUnseen = !question.reader.spoken;
  const remedy = isUnseen && REMEDIABLE.includes(refusal.status) && question.remedy(refusal.message);
  if (remedy) return put(remedy, request, call);
  const taught = !begun && learner?.retry(lessonsIn(refusal, spec.wire));
  if (taught) return taught;
  const cap = isUnseen && lowerCap(refusal, request.maxOutputTokens);
  if (cap) {
    const outcome = await ask({ ...request, maxOutputTokens: cap }, call);
    // Only a reply shows that the cap was the trouble.
    if (outcome.ok) learnedCaps.set(modelKey(call), Math.min(cap, learnedCaps.get(modelKey(call)) ?? cap));
    return outcome;
  }
  call.onFault?.({ how: 'refused', refusal });
  return failed({ ...judgeRefusal({ ...refusal, message }, spec), billed: begun, outputTokens }, call);
}

function judgeEnding(
  ending: Exclude<Ending, { how: 'refused' }>,
  begun: boolean,
  { spec: { ref, provider }, url: { origin }, protocol: { title } }: Call,
): ModelFailure {
  const transient = (reason: string): ModelFailure => ({
    kind: 'transient',
    trouble: 'outage',
    billed: begun,
    reason,
  });
  switch (ending.how) {
    case 'aborted':
      return { kind: 'aborted', billed: begun, reason: 'The call was stopped.' };
    case 'oversized':
      return {
        kind: 'permanent',
        billed: true,
        reason: `${ref} sent more than 128 MB in one reply. Check the server.`,
      };
    case 'silent':
      return transient(
        `${ref} was silent for ${provider.timeout ?? DEFAULT_SILENCE}. Check the server, or raise the provider's timeout.`,
      );
    case 'unreachable':
      return transient(
        `Cannot reach ${ref} at ${origin}: ${ending.cause}. Start the server, or correct its address.`,
      );
    case 'closed':
      return transient(
        `The reply of ${ref} was cut off: ${ending.cause}. Check that ${origin} streams ${title}.`,
      );
  }
}

const failed = (failure: ModelFailure, { secrets }: CallOptions): ModelOutcome => ({
  ok: false,
  failure: { ...failure, reason: secrets.redact(failure.reason) },
});
