import { durationMs, Problem, type AssistantMessage, type NativeReply } from '@convoke/contracts';
import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import type { ModelFailure } from '../failures';
import {
  DEFAULT_SILENCE,
  MAX_REASON_CHARS,
  MAX_STREAM_CHARS,
  rootCause,
  SHOW_EVERY_MS,
  type CallOptions,
} from '../openai-compatible';
import { judgeRefusal, type Refusal } from '../refusals';
import { estimateUsage, withOwnIds, type ModelOutcome, type ModelReply, type ModelRequest } from '../request';
import { credentialsOf, type ModelSpec } from '../spec';
import { isJsonObject } from '../wire';
import { authorOf, textOf } from './parts';
import type { Heard, Protocol } from './protocol';

/** How far one request got. With neither a reply nor a refusal, `cause` says what ended it. */
interface Try {
  reached: boolean;
  /** The server had started on its reply, and will charge for it. */
  begun: boolean;
  silent: boolean;
  cause: string;
  heard?: Heard;
  refusal?: Refusal;
}

export async function callNative(
  protocol: Protocol,
  spec: ModelSpec,
  request: ModelRequest,
  options: CallOptions,
  complaint?: string,
): Promise<ModelOutcome> {
  const { secrets, signal } = options;
  const fail = (kind: ModelFailure['kind'], billed: boolean, reason: string): ModelOutcome => ({
    ok: false,
    failure: { kind, billed, reason: secrets.redact(reason) },
  });
  const { body, prefix } = protocol.write(spec, request, complaint);
  const attempt: Try = { reached: false, begun: false, silent: false, cause: 'the stream ended early' };
  let address: string;
  try {
    const { baseUrl, apiKey, headers } = credentialsOf(spec, secrets);
    address = new URL(baseUrl).origin;
    const url = protocol.url(baseUrl.replace(/\/+$/, ''));
    const all = { 'content-type': 'application/json', ...protocol.headers(apiKey) };
    await send(attempt, protocol, spec, { url, headers: [all, headers], body }, options);
  } catch (error) {
    if (error instanceof Problem) return fail('permanent', attempt.begun, error.message);
    throw error;
  }

  const { heard, refusal, begun, cause } = attempt;
  if (heard) return replyOf(heard, spec, request, { prefix, ...(complaint && { afresh: true }) });
  if (refusal) {
    // A key of another account, say. The work can go on without its earlier reasoning.
    if (!complaint && !begun && protocol.reasoningRefused.test(refusal.message))
      return callNative(protocol, spec, request, options, refusal.message);
    const message = secrets.redact(refusal.message).replace(/\s+/g, ' ').slice(0, MAX_REASON_CHARS);
    const failure = judgeRefusal({ ...refusal, message }, spec);
    return { ok: false, failure: { ...failure, billed: begun && failure.kind === 'transient' } };
  }
  if (signal.aborted) return fail('aborted', true, 'The call was stopped.');
  if (attempt.silent) {
    const advice = "Check the server, or raise the provider's timeout.";
    return fail('transient', true, `${spec.ref} was silent for ${patienceOf(spec)}. ${advice}`);
  }
  if (!attempt.reached) {
    const advice = 'Start the server, or correct its address.';
    return fail('transient', false, `Cannot reach ${spec.ref} at ${address}: ${cause}. ${advice}`);
  }
  const advice = `Check that ${address} streams ${protocol.title}.`;
  return fail('transient', begun, `The reply of ${spec.ref} was cut off: ${cause}. ${advice}`);
}

const patienceOf = ({ provider }: ModelSpec) => provider.timeout ?? DEFAULT_SILENCE;

/**
 * The vendors' SDKs give only their types. Their clients would add headers from the environment to any address,
 * and hide the pings by which a model that is thinking shows that it is alive.
 */
async function send(
  attempt: Try,
  protocol: Protocol,
  spec: ModelSpec,
  post: { url: string; headers: Record<string, string>[]; body: object },
  { signal, onText }: CallOptions,
): Promise<void> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), durationMs(patienceOf(spec)));
  const reader = protocol.reader();
  const events = createParser({
    onEvent({ data }) {
      if (data === '[DONE]') return;
      attempt.refusal ??= reader.add(JSON.parse(data));
      attempt.begun ||= !attempt.refusal;
      attempt.heard ??= attempt.refusal ? undefined : reader.heard();
    },
  });
  try {
    const headers = new Headers();
    for (const [name, value] of post.headers.flatMap(Object.entries<string>)) headers.set(name, value);
    const response = await fetch(post.url, {
      method: 'POST',
      headers,
      body: JSON.stringify(post.body),
      // Following one would take x-api-key to the new address.
      redirect: 'manual',
      signal: AbortSignal.any([signal, silence.signal]),
    });
    attempt.reached = true;
    const streams = response.ok && !response.headers.get('content-type')?.includes('json');
    let page = '';
    let received = 0;
    let shownAt = 0;
    for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      timer.refresh();
      if ((received += text.length) > MAX_STREAM_CHARS)
        throw new Problem('too_large', `${spec.ref} sent more than 128 MB in one reply. Check the server.`);
      if (streams) events.feed(text);
      else page += text;
      if (!onText || Date.now() - shownAt < SHOW_EVERY_MS || !reader.spoken) continue;
      shownAt = Date.now();
      onText(reader.spoken);
    }
    if (!streams) attempt.refusal = refusalIn(page, response);
  } catch (error) {
    if (error instanceof Problem) throw error;
    attempt.cause = rootCause(error);
    attempt.silent = silence.signal.aborted;
  } finally {
    clearTimeout(timer);
  }
}

const errorPageSchema = z.object({
  error: z.object({ message: z.string(), type: z.unknown().optional(), code: z.unknown().optional() }),
});

function refusalIn(page: string, { ok, status, statusText, headers }: Response): Refusal {
  const error = isJsonObject(page) ? errorPageSchema.safeParse(JSON.parse(page)).data?.error : undefined;
  return {
    status: ok ? Number(error?.code) || (error ? 502 : 400) : status,
    code: `${String(error?.code)} ${String(error?.type)}`,
    message: error?.message ?? (ok ? 'a plain JSON reply in place of a stream' : page || statusText),
    headers,
  };
}

function replyOf(
  { parts, calls, usage: reported, finish, model }: Heard,
  spec: ModelSpec,
  request: ModelRequest,
  marks: Pick<NativeReply, 'prefix' | 'afresh'>,
): ModelReply {
  const message: AssistantMessage = {
    role: 'assistant',
    text: textOf(parts),
    calls: withOwnIds(calls, request),
    provider: spec.providerName,
  };
  const visible = estimateUsage(request, message);
  const usage = reported ?? visible;
  const reasoned = parts.some(({ type }) => type === 'reasoning');
  message.native = {
    author: authorOf(spec),
    parts: parts.filter((part) => part.type !== 'text' || part.text.trim()),
    reasoning_tokens: reasoned ? Math.max(0, usage.output_tokens - visible.output_tokens) : 0,
    ...marks,
  };
  return { ok: true, message, usage, finish, responseModel: model ?? spec.name };
}
