import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { MAX_RETRY_AFTER_MS, type ModelFailure } from './failures';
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
const NO_CREDIT = /insufficient_quota|billing_hard_limit|credit balance is too low/i;

export const isOverflow = ({ code, message }: Pick<Refusal, 'code' | 'message'>): boolean =>
  OVERFLOW.test(`${code} ${message}`);

export function judgeRefusal({ status, code, message, headers }: Refusal, spec: ModelSpec): ModelFailure {
  const said = `${spec.ref} answered ${status ?? 'with an error'}: ${message.replace(/\.$/, '')}.`;
  const fail = (kind: ModelFailure['kind'], advice: string) => ({
    kind,
    reason: `${said} ${advice}`,
    billed: false,
  });
  if (status === 402 || NO_CREDIT.test(`${code} ${message}`))
    return fail('permanent', 'Add credit to the account, or choose another model.');
  if (status === 413 || (status !== 429 && isOverflow({ code, message }))) {
    const contextWindow = Number(NAMED_WINDOW.exec(message)?.[1]) || undefined;
    return {
      ...fail('overflow', "Set the provider's context_window, or choose a larger model."),
      contextWindow,
    };
  }
  if (status === 401 || status === 403) {
    const key = spec.provider.api_key;
    return fail(
      'permanent',
      key
        ? `Check ${key.startsWith('env:') ? key.slice(4) : 'its api_key'}.`
        : 'Name its key with api_key_env.',
    );
  }
  if (status !== undefined && status < 400)
    return fail(
      'permanent',
      `Correct its address, which leads on to ${headers?.location?.split('?')[0] ?? 'another'}.`,
    );
  if (status === 404)
    return fail(
      'permanent',
      "Check the model's name, and that the address ends as the server wants (often in /v1).",
    );
  if (status !== undefined && status < 500 && ![408, 409, 429].includes(status)) {
    return fail('permanent', "Check the provider's settings, and that the model can call tools.");
  }
  const retryAfterMs = retryAfterOf(headers);
  if (retryAfterMs !== undefined && retryAfterMs > MAX_RETRY_AFTER_MS) {
    return fail(
      'permanent',
      `It asks for a wait of ${Math.ceil(retryAfterMs / 60_000)} minutes. Try again then.`,
    );
  }
  return { ...fail('transient', 'Try again later, or give the agent fallback_models.'), retryAfterMs };
}

function retryAfterOf(headers: IncomingHttpHeaders | undefined): number | undefined {
  const after = headers?.['retry-after'] ?? '';
  const readings = [
    Number.parseFloat(String(headers?.['retry-after-ms'])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return readings.find((ms) => ms > 0);
}
