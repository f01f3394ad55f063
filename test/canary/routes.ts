import type { Client } from '../support/client';

/** How to call a route, where its path's values and an empty body are not enough. */
export interface Call {
  values?: Record<string, string>;
  query?: string;
  body?: object;
  /** The refusal that is expected, for a route that this scene has nothing for. */
  status?: number;
}

export interface Plan {
  /** The value of each part of a path, by the part before it and its name, such as `runs/{run}`. */
  values: Record<string, string>;
  calls: Record<string, Call | (() => Promise<Call>)>;
}

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];
const MAX_STREAM_MS = 1000;

/** Reads what comes at once of a stream that has no end. */
async function textOf(response: Response): Promise<string> {
  if (!response.headers.get('content-type')?.includes('event-stream')) return response.text();
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const timer = setTimeout(() => void reader.cancel(), MAX_STREAM_MS);
  const chunks: Uint8Array[] = [];
  for (let next; !(next = await reader.read()).done;) chunks.push(next.value);
  clearTimeout(timer);
  return Buffer.concat(chunks).toString();
}

/**
 * Calls every route in the OpenAPI document, reads first and deletes last. A route that the plan does not let succeed is
 * a fault, since a refusal would show nothing of what the route can give away.
 */
export async function callEveryRoute(api: Client, { values, calls }: Plan) {
  const { paths } = await api.get<{ paths: Record<string, object> }>('/openapi.json');
  const routes = Object.entries(paths)
    .flatMap(([path, operations]) => Object.keys(operations).map((method) => ({ method, path })))
    .sort(
      (a, b) =>
        METHODS.indexOf(a.method) - METHODS.indexOf(b.method) ||
        (a.method === 'delete' ? b.path.split('/').length - a.path.split('/').length : 0),
    );
  const replies = new Map<string, string>();
  const faults: string[] = [];
  for (const { method, path } of routes) {
    const name = `${method.toUpperCase()} ${path}`;
    const planned = calls[name] ?? {};
    const call = typeof planned === 'function' ? await planned() : planned;
    const filled = path.replace(/(?<=([^/]+)\/)\{\w+\}/g, (own, before: string) => {
      const part = `${before}/${own}`;
      const value = call.values?.[part] ?? values[part];
      if (value === undefined) faults.push(`${name}: the plan has no value for ${part}`);
      return String(value);
    });
    const body = call.body ?? (['get', 'delete'].includes(method) ? undefined : {});
    const response = await api.fetch(method.toUpperCase(), filled + (call.query ?? ''), body, {
      'Content-Type': 'application/json',
      Accept: 'application/json, text/event-stream',
    });
    const text = await textOf(response);
    replies.set(name, `${JSON.stringify([...response.headers])}\n${text}`);
    if (call.status ? response.status !== call.status : !response.ok)
      faults.push(
        `${name} answered ${response.status}. Say in the plan how to call it. ${text.slice(0, 300)}`,
      );
  }
  for (const name of Object.keys(calls)) if (!replies.has(name)) faults.push(`${name} is no route`);
  return { replies, faults };
}
