import { store } from './store';
import { setToken, token } from './token';

export class ApiError extends Error {
  constructor(
    /** 0 if the gateway did not answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Why the last token stopped working, for the sign-in screen. */
export const refusal = store<string | null>(null);

/** Builds a path, and encodes what is put into it. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(url: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value == null || value === '' ? [] : [[key, String(value)]],
  );
  return given.length > 0 ? `${url}${url.includes('?') ? '&' : '?'}${new URLSearchParams(given)}` : url;
}

export async function request(
  url: string,
  init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const used = token.get();
  const response = await fetch(url, {
    ...init,
    headers: { Authorization: `Bearer ${used}`, ...init.headers },
  }).catch(() => {
    throw new ApiError(0, 'Convoke does not answer. Check that `convoke serve` is running.');
  });
  if (response.ok) return response;
  const { detail = `The gateway answered ${response.status}.` } = (await response
    .json()
    .catch(() => ({}))) as { detail?: string };
  if (response.status === 401 && used === token.get()) {
    refusal.set(detail);
    setToken(null);
  }
  throw new ApiError(response.status, detail);
}

export async function send<T = unknown>(method: string, url: string, body?: object): Promise<T> {
  const raw = body instanceof FormData;
  const response = await request(url, {
    method,
    body: raw ? body : body && JSON.stringify(body),
    headers: body && !raw ? { 'Content-Type': 'application/json' } : {},
  });
  const text = await response.text();
  return (text ? JSON.parse(text) : undefined) as T;
}

export const get = <T>(url: string) => send<T>('GET', url);

export async function getPage<T>(url: string, key: string, cursor?: string | null) {
  const page = await get<Record<string, unknown>>(withQuery(url, { cursor }));
  return { items: page[key] as T[], next: (page.next_cursor ?? null) as string | null };
}

/** Every page of a list. */
export async function getAll<T>(url: string, key: string): Promise<T[]> {
  let all: T[] = [];
  let cursor: string | null = null;
  do {
    const page: { items: T[]; next: string | null } = await getPage<T>(url, key, cursor);
    all = all.concat(page.items);
    cursor = page.next;
  } while (cursor);
  return all;
}

/** Saves a file. Its type is dropped, so that no browser opens it as a page of this origin. */
export async function download(url: string, name: string): Promise<void> {
  const blob = new Blob([await (await request(url)).blob()], { type: 'application/octet-stream' });
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
