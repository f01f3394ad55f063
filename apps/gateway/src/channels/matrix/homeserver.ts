import { messageOf } from '@convoke/contracts';
import { readAtMost } from '@convoke/workspace';
// The package's index would add its rooms, calls and crypto to the bundle, and those need Node 22.
import {
  ClientPrefix,
  HTTPError,
  MatrixError,
  MatrixHttpApi,
  safeGetRetryAfterMs,
  type Method,
} from 'matrix-js-sdk/lib/http-api/index.js';
import { TypedEventEmitter } from 'matrix-js-sdk/lib/models/typed-event-emitter.js';
import { REQUEST_TIMEOUT_MS, SendFailure } from '../platform';

const TRANSFER_TIMEOUT_MS = 5 * 60_000;
const MXC = /^mxc:\/\/([\w[][\w.:[\]-]*)\/([\w-]+)$/;

interface Request {
  query?: Record<string, string | number | undefined>;
  body?: object;
  prefix?: string;
  headers?: Record<string, string>;
  timeoutMs?: number;
}

export const route = (parts: TemplateStringsArray, ...ids: string[]): string =>
  String.raw(parts, ...ids.map(encodeURIComponent));

export class MatrixFailure extends SendFailure {
  constructor(
    { outcome, message, retryAfterMs }: SendFailure,
    readonly errcode?: string,
  ) {
    super(outcome, message, retryAfterMs);
  }
}

/** For `catch`: the homeserver's final no, or only the one with this code, becomes undefined. */
export const unlessRefused =
  (errcode?: string) =>
  (error: unknown): undefined => {
    const refused = error instanceof MatrixFailure && error.outcome === 'refused';
    if (!refused || (errcode && error.errcode !== errcode)) throw error;
  };

function failureOf(error: unknown): MatrixFailure {
  if (!(error instanceof HTTPError)) return new MatrixFailure(SendFailure.of(error));
  const { errcode, error: words } = error instanceof MatrixError ? error.data : {};
  const message = errcode ? `${errcode}: ${words}` : error.message;
  return new MatrixFailure(
    SendFailure.ofStatus(error.httpStatus ?? 0, message, safeGetRetryAfterMs(error, 0) || undefined),
    errcode,
  );
}

/** The client-server API under one token. Every failure is a `MatrixFailure`. */
export class Homeserver {
  constructor(
    private readonly baseUrl: string,
    private readonly token: string,
    private readonly scope: { user?: string; signal?: AbortSignal } = {},
  ) {}

  /** With an application service's token, acts as one of its users. */
  as(user: string): Homeserver {
    return new Homeserver(this.baseUrl, this.token, { ...this.scope, user });
  }

  until(signal: AbortSignal): Homeserver {
    return new Homeserver(this.baseUrl, this.token, { ...this.scope, signal });
  }

  request<T>(
    method: `${Method}`,
    path: string,
    { query, body, prefix, headers, timeoutMs = REQUEST_TIMEOUT_MS }: Request = {},
  ): Promise<T> {
    return this.within(timeoutMs, (http) =>
      http.request<T>(method as Method, path, { ...query, user_id: this.scope.user }, body, {
        prefix,
        priority: undefined,
        headers: { ...headers, Authorization: `Bearer ${this.token}` },
      }),
    );
  }

  async upload(filename: string, type: string, bytes: Buffer): Promise<string> {
    const { content_uri } = await this.request<{ content_uri: string }>('POST', '/upload', {
      prefix: '/_matrix/media/v3',
      query: { filename },
      headers: { 'Content-Type': type },
      body: bytes,
      timeoutMs: TRANSFER_TIMEOUT_MS,
    });
    return content_uri;
  }

  /** The server that `uri` names is never contacted: the homeserver fetches from it. */
  async download(uri: string, maxBytes: number): Promise<Buffer> {
    const [, server, id] = MXC.exec(uri) ?? [];
    if (!server || !id) throw new Error('Its address is no mxc:// URI');
    return this.within(TRANSFER_TIMEOUT_MS, async (http) => {
      const url = http.getUrl(route`/media/download/${server}/${id}`, undefined, ClientPrefix.V1);
      const response = await http.fetch(url, { headers: { Authorization: `Bearer ${this.token}` } });
      if (!response.ok) throw new Error(`The homeserver answered ${response.status}`);
      return readAtMost(response.body, maxBytes, 'It');
    });
  }

  /** The SDK's own timeout ends at the headers and never clears its timer, and its errors drop their cause. */
  private async within<T>(timeoutMs: number, use: (http: Http) => Promise<T>): Promise<T> {
    this.scope.signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(() => stop.abort(new Error('The homeserver did not answer in time')), timeoutMs);
    this.scope.signal?.addEventListener('abort', abort);
    const fetchFn: typeof fetch = (url, init) =>
      fetch(url, { ...init, signal: stop.signal }).catch((error: unknown) => {
        throw new Error(messageOf(SendFailure.of(error)));
      });
    try {
      const options = { baseUrl: this.baseUrl, prefix: ClientPrefix.V3, onlyData: true as const, fetchFn };
      return await use(new MatrixHttpApi(new TypedEventEmitter(), options));
    } catch (error) {
      throw failureOf(error);
    } finally {
      clearTimeout(timer);
      this.scope.signal?.removeEventListener('abort', abort);
      abort();
    }
  }
}

type Http = Pick<InstanceType<typeof MatrixHttpApi>, 'request' | 'fetch' | 'getUrl'>;
