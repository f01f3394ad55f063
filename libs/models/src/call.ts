import { durationMs, Problem } from '@convoke/contracts';
import type { ModelFailure } from './failures';
import { anthropic } from './native/anthropic';
import { responses } from './native/responses';
import { openAiCompatible } from './openai-compatible';
import { learnedCaps, lowerCap } from './output-cap';
import { postForEvents, type Ending } from './post';
import type { Protocol, Question } from './protocol';
import { judgeRefusal, type Refusal } from './refusals';
import type { ModelOutcome, ModelRequest } from './request';
import { playScript } from './scripted';
import { credentialsOf, type ModelSpec, type SecretSource } from './spec';

export const PROTOCOLS = { 'openai-compatible': openAiCompatible, 'openai-responses': responses, anthropic };
const HEADERS = { 'content-type': 'application/json', accept: 'application/json', 'user-agent': 'convoke' };
const DEFAULT_SILENCE = '4m';
const MAX_REASON_CHARS = 500;
/** An event holds far more than its text, and no model reasons faster than this out of sight. */
const CHARS_PER_TOKEN = 4;
const MAX_TOKENS_PER_MS = 0.5;
const SHOW_EVERY_MS = 80;
/** An error inside a stream may have no status. */
const REMEDIABLE = [400, 404, undefined];

export interface CallOptions {
  signal: AbortSignal;
  secrets: SecretSource;
  /** Gets all the text so far, now and then while it grows. */
  onText?: (text: string) => void;
  /** Called when the model begins to write or to reason. */
  onOutput?: () => void;
}

interface Call extends CallOptions {
  spec: ModelSpec;
  protocol: Protocol;
  url: URL;
  headers: Record<string, string>;
}

/** Makes one try. A failure is a value: whether and when to try again is the caller's to decide, and to record. */
export async function callModel(
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
): Promise<ModelOutcome> {
  if (spec.provider.kind === 'mock') return playScript(spec, request);
  return callOver(PROTOCOLS[spec.provider.kind], spec, request, options);
}

export async function callOver(
  protocol: Protocol,
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
): Promise<ModelOutcome> {
  let call: Call | undefined;
  try {
    call = callTo(protocol, spec, options);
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
  const maxOutputTokens = Math.min(request.maxOutputTokens, learnedCaps.get(modelKey(call)) ?? Infinity);
  const capped = { ...request, maxOutputTokens };
  return put(call.protocol.ask(call.spec, capped), capped, call);
}

async function put(question: Question, request: ModelRequest, call: Call): Promise<ModelOutcome> {
  const { json, reader } = question;
  const { spec, url, headers, signal, secrets, onText, onOutput } = call;
  /** Once the model has `begun` its output, the provider will charge for the call. */
  const heard: { begun: boolean; refusal?: Refusal } = { begun: false };
  let shownAt = 0;
  let chars = 0;
  const startMs = Date.now();
  const ending = await postForEvents({
    url,
    headers,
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
      if (onText && Date.now() - shownAt >= SHOW_EVERY_MS && reader.spoken) {
        shownAt = Date.now();
        onText(reader.spoken);
      }
      return reader.busy;
    },
  });

  const { begun, refusal: interruption } = heard;
  const outputTokens = Math.ceil(chars / CHARS_PER_TOKEN + (Date.now() - startMs) * MAX_TOKENS_PER_MS);
  if (!interruption && ending.how !== 'refused')
    return reader.reply() ?? failed({ ...judgeEnding(ending, begun, call), outputTokens }, call);
  const refusal = interruption ?? (ending as Ending & { how: 'refused' }).refusal;
  const remedy = !reader.spoken && REMEDIABLE.includes(refusal.status) && question.remedy(refusal.message);
  if (remedy) return put(remedy, request, call);
  const cap = !reader.spoken && lowerCap(refusal, request.maxOutputTokens);
  if (cap) {
    const outcome = await ask({ ...request, maxOutputTokens: cap }, call);
    // Only a reply shows that the cap was the trouble.
    if (outcome.ok) learnedCaps.set(modelKey(call), Math.min(cap, learnedCaps.get(modelKey(call)) ?? cap));
    return outcome;
  }
  const message = secrets.redact(refusal.message).replace(/\s+/g, ' ').slice(0, MAX_REASON_CHARS);
  const failure = judgeRefusal({ ...refusal, message }, spec);
  return failed(
    {
      ...failure,
      billed: begun,
      outputTokens,
    },
    call,
  );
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
