import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { ModelFailure } from './failures';
import type { ModelSpec } from './spec';

/** What a server said against a request: as an HTTP error, or as an error chunk under a 200. */
export interface Refusal {
  status: number | undefined;
  code: string;
  message: string;
  headers?: IncomingHttpHeaders;
}

/** Reads an error object, or the bare message that some servers put in its place. */
export function refusalIn(error: unknown): Refusal {
  const { code, type, message = error } = Object(error) as Record<string, unknown>;
  return {
    status: Number(code) >= 400 && Number(code) < 600 ? Number(code) : undefined,
    code: `${String(code)} ${String(type)}`,
    message: typeof message === 'string' ? message : JSON.stringify(message),
  };
}

/** For an answer that is no stream. Servers also put their errors in lists, at the top level, and under a 200. */
export function refusalInPage(
  page: string,
  { statusCode = 0, statusMessage, headers }: IncomingMessage,
): Refusal {
  const [found] = [jsonIn(page)].flat() as ({ error?: unknown } | null | undefined)[];
  if (statusCode >= 300)
    return {
      ...refusalIn(found?.error ?? found ?? (page || String(statusMessage))),
      status: statusCode,
      headers,
    };
  const refusal = refusalIn(
    found?.error ?? { code: 400, message: 'a plain JSON reply in place of a stream' },
  );
  return { ...refusal, status: refusal.status ?? 502, headers };
}

function jsonIn(page: string): unknown {
  try {
    return JSON.parse(page);
  } catch {
    return undefined;
  }
}

const OVERFLOW =
  /context_length_exceeded|exceed_context_size|prompt is too long|context window|maximum context length|input token count|available context size|exceed context limit/i;
const NAMED_WINDOW = /(?:context length is|context size \(|tokens > |\d > |tokens allowed \()\s*(\d{3,})/i;
const NO_CREDIT =
  /insufficient_quota|billing_hard_limit|credit balance is too low|insufficient balance|specified API usage limits/i;
/** Some servers answer a wrong key with 400. */
const WRONG_KEY =
  /api_key_invalid|invalid_api_key|API key (?:not valid|expired)|(?:a valid|incorrect|invalid) API key/i;
/** These come under statuses that otherwise say "later", and would be the same for ever. */
const OVER_THE_WHOLE_RATE = /request too large for/i;
const NO_SUCH_MODEL = /model_not_found/i;
const FLAGGED = /moderation|was flagged/i;
const NOT_IMPLEMENTED = [501, 505];

export const isOverflow = ({ code, message }: Pick<Refusal, 'code' | 'message'>): boolean =>
  OVERFLOW.test(`${code} ${message}`);

export function judgeRefusal({ status, code, message, headers }: Refusal, spec: ModelSpec): ModelFailure {
  const said = `${spec.ref} answered ${status ?? 'with an error'}: ${message.replace(/\.$/, '')}.`;
  const fail = (kind: ModelFailure['kind'], advice: string) => ({
    kind,
    reason: `${said} ${advice}`,
    billed: false,
  });
  const words = `${code} ${message}`;
  if (status === 402 || NO_CREDIT.test(words))
    return { ...fail('account', 'Add credit to the account, or replace the key.'), trouble: 'credit' };
  if (status === 413 || (status === 429 ? OVER_THE_WHOLE_RATE.test(words) : isOverflow({ code, message }))) {
    const contextWindow = Number(NAMED_WINDOW.exec(message)?.[1]) || undefined;
    return {
      ...fail('overflow', "Set the provider's context_window, or choose a larger model."),
      contextWindow,
    };
  }
  if (status === 404 || NO_SUCH_MODEL.test(code))
    return fail(
      'permanent',
      "Check the model's name, and that the address ends as the server wants (often in /v1).",
    );
  if (status === 403 && FLAGGED.test(words)) return fail('permanent', 'Put the task in other words.');
  if (status === 401 || status === 403 || WRONG_KEY.test(words)) {
    const key = spec.provider.api_key;
    const advice = key
      ? `Check ${key.startsWith('env:') ? key.slice(4) : 'its api_key'}.`
      : 'Name its key with api_key_env.';
    return { ...fail('account', advice), trouble: 'key' };
  }
  if (status !== undefined && status < 400)
    return fail(
      'permanent',
      `Correct its address, which leads on to ${headers?.location?.split('?')[0] ?? 'another'}.`,
    );
  const malformed =
    status === undefined
      ? code.includes('invalid_request_error')
      : (status < 500 && ![408, 409, 425, 429].includes(status)) || NOT_IMPLEMENTED.includes(status);
  if (malformed)
    return fail('permanent', "Check the provider's settings, and that the model can call tools.");
  const trouble = status === 429 || code.includes('rate_limit') ? 'rate_limit' : 'outage';
  return { kind: 'transient', trouble, reason: said, billed: false, retryAfterMs: retryAfterOf(headers) };
}

export function retryAfterOf(headers: IncomingHttpHeaders | undefined): number | undefined {
  const after = headers?.['retry-after'] ?? '';
  const readings = [
    Number.parseFloat(String(headers?.['retry-after-ms'])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return readings.find((ms) => ms > 0);
}
