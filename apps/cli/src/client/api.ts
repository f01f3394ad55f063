import { setTimeout as sleep } from 'node:timers/promises';
import {
  messageOf,
  Problem,
  PROBLEM_STATUS,
  problemDetailsSchema,
  standingWithoutRedis,
  type ProblemKind,
  type RunEvent,
  type RunStanding,
} from '@convoke/contracts';
import { streamedBody } from '@convoke/workspace';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { Home } from '../home';
import { connect, type Connection } from './connection';
import { Multipart } from './multipart';

/** How long a client that follows a run keeps trying to get back to its server. */
const RECONNECT_PATIENCE_MS = 60_000;
const RECONNECT_EVERY_MS = 500;

export type Update = RunEvent | { type: 'standing'; data: RunStanding };

/** Builds a path in which every inserted value stays one segment, or one query value. */
export const route = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export class Api {
  private constructor(
    readonly home: Home,
    public connection: Connection,
  ) {}

  static async use<T>(work: (api: Api) => Promise<T>, home = new Home()): Promise<T> {
    const api = new Api(home, await connect(home));
    try {
      return await work(api);
    } finally {
      await api.connection.leave();
    }
  }

  async get<T>(path: string): Promise<T> {
    return (await (await this.fetch(path)).json()) as T;
  }

  async send<T>(method: string, path: string, body: object = {}): Promise<T> {
    const payload =
      body instanceof Multipart
        ? { ...streamedBody(body), headers: { 'Content-Type': body.type } }
        : body instanceof FormData
          ? { body }
          : { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } };
    const response = await this.fetch(path, { method, ...payload });
    return (response.status === 204 ? undefined : await response.json()) as T;
  }

  /** A list's items, from as many pages as it takes. */
  async list<T>(path: string, plural: string, max = Infinity): Promise<T[]> {
    const items: T[] = [];
    for (let cursor: string | null = ''; cursor !== null && items.length < max;) {
      const page: Record<string, unknown> = await this.get(
        cursor ? `${path}${path.includes('?') ? '&' : '?'}cursor=${cursor}` : path,
      );
      for (const item of page[plural] as T[]) items.push(item);
      cursor = page.next_cursor as string | null;
    }
    return items.slice(0, max);
  }

  /** Attaches to a run until it ends or `signal` aborts, through restarts of the server and for as long as Redis is away. */
  async *follow(run: string, signal: AbortSignal): AsyncGenerator<Update> {
    let lastId = '0';
    let ended = false;
    for (let heardAt = Date.now(); ;) {
      try {
        const { body } = await this.fetch(route`/v1/runs/${run}/events?attach=true`, {
          signal,
          headers: { 'Last-Event-ID': lastId },
        });
        heardAt = Infinity;
        for await (const { id, event, data } of body
          ?.pipeThrough(new TextDecoderStream())
          .pipeThrough(new EventSourceParserStream()) ?? []) {
          lastId = id ?? lastId;
          ended = event === 'run.ended' || (ended && event !== 'run.retried');
          yield event === 'standing'
            ? { type: event, data: JSON.parse(data) as RunStanding }
            : (JSON.parse(data) as RunEvent);
        }
        if (ended) return;
      } catch (error) {
        if (error instanceof Problem && error.kind === 'unavailable' && error.message.startsWith('Redis ')) {
          heardAt = Infinity;
          yield { type: 'standing', data: standingWithoutRedis('The server cannot use it.') };
        }
        const hopeless =
          (error instanceof Problem && error.kind !== 'unavailable') ||
          Date.now() - heardAt > RECONNECT_PATIENCE_MS;
        if (hopeless && !signal.aborted) throw error;
      }
      if (signal.aborted) return;
      heardAt = Math.min(heardAt, Date.now());
      await sleep(RECONNECT_EVERY_MS);
      const earlier = this.connection;
      this.connection = await connect(this.home);
      await earlier.leave();
    }
  }

  async fetch(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {},
  ): Promise<Response> {
    const { url, token, headers } = this.connection;
    const response = await fetch(url + path, {
      ...init,
      headers: { ...headers, ...init.headers, Authorization: `Bearer ${token}` },
    }).catch((error: Error) => {
      if (error.cause instanceof Problem) throw error.cause;
      throw new Problem(
        'unavailable',
        `Cannot reach Convoke at ${url}: ${messageOf(error.cause ?? error)}. Start it with \`convoke serve\`, or correct CONVOKE_URL.`,
      );
    });
    if (response.ok) return response;
    const { data } = problemDetailsSchema.safeParse(await response.json().catch(() => undefined));
    const kind = Object.entries(PROBLEM_STATUS).find(([, status]) => status === response.status)?.[0] as
      ProblemKind | undefined;
    throw new Problem(
      kind ?? 'unavailable',
      data?.detail ?? `${url} answered ${response.status}, and not as Convoke would. Correct CONVOKE_URL.`,
    );
  }
}
