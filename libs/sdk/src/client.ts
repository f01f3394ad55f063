import { messageOf, Problem } from '@convoke/contracts';
import { ApiError, problemIn } from './api-error';
import { followEvents, type Disconnected, type FollowOptions } from './event-stream';
import { Multipart } from './multipart';
import { methodOf, pathOf, refuseOtherRoute } from './paths';
import type {
  Args,
  ArgsThen,
  ItemOf,
  JsonRoute,
  ListKey,
  ListRoute,
  ReplyOf,
  Route,
  Streams,
} from './route-types';

export interface Server {
  /** Without a closing slash. Empty for a page's own origin. */
  url: string;
  token: string | null;
  headers?: Record<string, string>;
}

export interface ClientOptions {
  /** Asked before each request, since a token or an address can change. */
  server(): Server;
  /** Follows the message when Convoke cannot be reached. */
  advice?: string;
  /** Sends each request in place of the global `fetch`. An `ApiError` of its own is thrown as it is. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Hears of each refusal before it is thrown. */
  onRefused?(error: ApiError, server: Server): void;
}

export interface RequestOptions {
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** An `etag` from `versioned`. The write is refused with 412 if someone else has written since. */
  ifMatch?: string;
}

/** Convoke's REST API. A route's name decides the types of its arguments and of its reply. */
export class Client {
  constructor(private readonly options: ClientOptions) {}

  async call<R extends JsonRoute>(route: R, ...rest: ArgsThen<R, RequestOptions>): Promise<ReplyOf<R>> {
    return (await this.versioned(route, ...rest)).value;
  }

  /** A reply with its `ETag`, for a later write's `ifMatch`. */
  async versioned<R extends JsonRoute>(
    route: R,
    ...rest: ArgsThen<R, RequestOptions>
  ): Promise<{ value: ReplyOf<R>; etag: string | undefined }> {
    const response = await this.fetch(route, ...rest);
    const text = await response.text();
    return {
      value: (text ? JSON.parse(text) : undefined) as ReplyOf<R>,
      etag: response.headers.get('ETag') ?? undefined,
    };
  }

  /** One page of a list, and the cursor of the next. */
  async page<R extends ListRoute>(
    route: R,
    key: ListKey<R>,
    args: Args<R> | undefined,
    { cursor, ...options }: RequestOptions & { cursor?: string | null } = {},
  ): Promise<{ items: ItemOf<R>[]; next: string | null }> {
    const response = await this.request(route, { ...args, cursor } as Args<R>, options);
    const page = (await response.json()) as Record<ListKey<R>, ItemOf<R>[]> & { next_cursor?: string | null };
    return { items: page[key], next: page.next_cursor ?? null };
  }

  /** A list's items, up to `max`, from as many pages as it takes. */
  async list<R extends ListRoute>(
    route: R,
    key: ListKey<R>,
    ...[args, { max = Infinity, ...options } = {}]: ArgsThen<R, RequestOptions & { max?: number }>
  ): Promise<ItemOf<R>[]> {
    const pages: ItemOf<R>[][] = [];
    for (let cursor: string | null | undefined, count = 0; cursor !== null && count < max;) {
      const { items, next } = await this.page(route, key, args, { ...options, cursor });
      pages.push(items);
      count += items.length;
      cursor = next;
    }
    return pages.flat().slice(0, max);
  }

  follow<R extends keyof Streams>(
    route: R,
    args: Args<R>,
    options: FollowOptions,
  ): AsyncGenerator<Streams[R] | Disconnected> {
    return followEvents((headers, signal) => this.request(route, args, { headers, signal }), options);
  }

  /** For a reply that is no JSON. Throws unless it is a success. */
  fetch<R extends Route>(route: R, ...[args, options]: ArgsThen<R, RequestOptions>): Promise<Response> {
    return this.request(route, args, options);
  }

  private async request<R extends Route>(
    route: R,
    args: Args<R> | undefined,
    { signal, headers, ifMatch }: RequestOptions = {},
  ): Promise<Response> {
    const path = pathOf(route, args);
    refuseOtherRoute(path);
    const server = this.options.server();
    const where = server.url ? ` at ${server.url}` : '';
    const { advice = '', fetch: send = fetch } = this.options;
    const { type, ...payload } = payloadOf(args?.body);
    const response = await send(server.url + path, {
      ...payload,
      method: methodOf(route),
      signal,
      headers: {
        ...server.headers,
        ...(server.token && { Authorization: `Bearer ${server.token}` }),
        ...(type && { 'Content-Type': type }),
        ...(ifMatch && { 'If-Match': ifMatch }),
        ...headers,
      },
    }).catch((error: Error) => {
      if (error instanceof ApiError) throw error;
      // An upload's own file could not be read.
      if (error.cause instanceof Problem) throw error.cause;
      const cause = messageOf(error.cause ?? error).replace(/\.$/, '');
      throw new ApiError(0, `Cannot reach Convoke${where}: ${cause}. ${advice}`.trimEnd());
    });
    if (response.ok) return response;
    const foreign = `${server.url || 'The server'} answered ${response.status}, and not as Convoke would. ${advice}`;
    const problem = await problemIn(response);
    const error = new ApiError(response.status, problem?.detail ?? foreign.trimEnd(), problem?.errors);
    this.options.onRefused?.(error, server);
    throw error;
  }
}

function payloadOf(body: unknown): RequestInit & { type?: string } {
  if (body === undefined) return {};
  if (body instanceof FormData || body instanceof Blob) return { body };
  if (!(body instanceof Multipart)) return { type: 'application/json', body: JSON.stringify(body) };
  // While it might have to follow a redirect, `fetch` keeps all that it has sent.
  const streamed: object = { body, duplex: 'half', redirect: 'error', window: null };
  return { type: body.type, ...streamed };
}
