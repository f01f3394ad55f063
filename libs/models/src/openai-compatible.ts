import { durationMs, messageOf, Problem } from '@convoke/contracts';
import type OpenAI from 'openai';
import { Assembly } from './assembly';
import type { ModelFailure } from './failures';
import { judgeRefusal } from './refusals';
import type { ModelOutcome, ModelRequest } from './request';
import { credentialsOf, type ModelSpec, type SecretSource } from './spec';
import { remedied, requestBody, type Body } from './wire';

/** Below the five minutes at which Node's own fetch gives up. */
export const DEFAULT_SILENCE = '4m';
export const MAX_STREAM_CHARS = 128 * 2 ** 20;
export const MAX_REASON_CHARS = 500;
export const SHOW_EVERY_MS = 80;

export interface CallOptions {
  signal: AbortSignal;
  secrets: SecretSource;
  /** Gets all the text so far, now and then while it grows. */
  onText?: (text: string) => void;
}

export async function callOpenAiCompatible(
  spec: ModelSpec,
  request: ModelRequest,
  { signal, secrets, onText }: CallOptions,
): Promise<ModelOutcome> {
  const sdk = await import('openai');
  const patience = spec.provider.timeout ?? DEFAULT_SILENCE;
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), durationMs(patience));
  const fail = (failure: ModelFailure): ModelOutcome => ({
    ok: false,
    failure: { ...failure, reason: secrets.redact(failure.reason) },
  });
  const assembly = new Assembly();
  let address = '';
  let received = 0;
  let shownAt = 0;
  let cause = 'the stream ended early';
  try {
    const { baseUrl, apiKey, headers } = credentialsOf(spec, secrets);
    address = new URL(baseUrl).origin;
    // Every option is given, or the SDK would fill it from the OPENAI_* variables.
    const client = new sdk.OpenAI({
      baseURL: baseUrl,
      apiKey: apiKey ?? 'none',
      organization: null,
      project: null,
      defaultHeaders: { ...(!apiKey && { Authorization: null }), ...headers },
      maxRetries: 0,
      logLevel: 'off',
      fetch: fetchWithPlainErrors,
    });
    for await (const chunk of await open(
      client,
      requestBody(spec, request),
      AbortSignal.any([signal, silence.signal]),
    )) {
      timer.refresh();
      received += JSON.stringify(chunk).length;
      if (received > MAX_STREAM_CHARS)
        throw new Problem('too_large', `${spec.ref} sent more than 128 MB in one reply. Check the server.`);
      assembly.add(chunk);
      if (!onText || Date.now() - shownAt < SHOW_EVERY_MS || !assembly.spoken) continue;
      shownAt = Date.now();
      onText(assembly.spoken);
    }
  } catch (error) {
    if (error instanceof Problem)
      return fail({ kind: 'permanent', reason: error.message, billed: received > 0 });
    if (
      error instanceof sdk.APIError &&
      !(error instanceof sdk.APIConnectionError) &&
      !(error instanceof sdk.APIUserAbortError)
    ) {
      const { status, code, type, headers } = error as InstanceType<typeof sdk.APIError>;
      const message = secrets
        .redact(error.message.replace(/^\d{3} /, ''))
        .replace(/\s+/g, ' ')
        .slice(0, MAX_REASON_CHARS);
      const refusal = {
        status: status ?? (Number(code) || undefined),
        code: `${code} ${type}`,
        message,
        headers,
      };
      return fail({ ...judgeRefusal(refusal, spec), billed: received > 0 });
    }
    cause = rootCause(error);
    if (error instanceof sdk.APIConnectionError) {
      return fail({
        kind: 'transient',
        billed: false,
        reason: `Cannot reach ${spec.ref} at ${address}: ${cause}. Start the server, or correct its address.`,
      });
    }
  } finally {
    clearTimeout(timer);
  }
  const reply = assembly.finish(spec, request);
  if (reply) return reply;
  if (signal.aborted) return fail({ kind: 'aborted', reason: 'The call was stopped.', billed: true });
  if (silence.signal.aborted)
    return fail({
      kind: 'transient',
      billed: true,
      reason: `${spec.ref} was silent for ${patience}. Check the server, or raise the provider's timeout.`,
    });
  return fail({
    kind: 'transient',
    billed: received > 0,
    reason: `The reply of ${spec.ref} was cut off: ${cause}. Check that ${address} streams chat completions.`,
  });
}

async function open(client: OpenAI, body: Body, signal: AbortSignal): Promise<AsyncIterable<unknown>> {
  try {
    return await client.chat.completions.create(
      body as unknown as OpenAI.ChatCompletionCreateParamsStreaming,
      { signal },
    );
  } catch (error) {
    const next = (error as { status?: number }).status === 400 && remedied(body, messageOf(error));
    if (!next) throw error;
    return open(client, next, signal);
  }
}

/** The SDK finds an error only under `error`, and only with an error status. Servers also use lists, bare messages and 200. */
async function fetchWithPlainErrors(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!response.headers.get('content-type')?.includes('json')) return response;
  const [found] = [await response.json().catch(() => ({}))].flat() as ({ error?: unknown } | null)[];
  const error =
    found?.error ?? (response.ok ? { message: 'a plain JSON reply in place of a stream', code: 400 } : found);
  const code = Number((error as { code?: unknown } | null)?.code);
  const status = response.ok ? (code >= 400 && code < 600 ? code : 502) : response.status;
  return new Response(JSON.stringify({ error: typeof error === 'string' ? { message: error } : error }), {
    status,
    headers: response.headers,
  });
}

export function rootCause(error: unknown): string {
  const { cause, code, name } = error as NodeJS.ErrnoException;
  if (name === 'ZodError' || name === 'SyntaxError') return 'a chunk could not be read';
  return cause ? rootCause(cause) : messageOf(error) || String(code);
}
