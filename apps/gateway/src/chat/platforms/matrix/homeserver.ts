import { messageOf } from '@convoke/contracts';
import { streamedBody } from '@convoke/workspace';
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
import { REQUEST_TIMEOUT_MS, SendFailure, TooLarge, type OutgoingFile } from '../../core/platform/platform';
import { Transfer } from '../../core/platform/transfer';

/** Synapse's default limit. Past its limit it hangs up with no answer, so it is asked about a larger file first. */
const USUAL_UPLOAD_BYTES = 50 * 2 ** 20;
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

class MatrixFailure extends SendFailure {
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

  async upload({ name, size, open }: OutgoingFile, type: string): Promise<string> {
    if (size > USUAL_UPLOAD_BYTES && size > (await this.uploadLimit())) throw new TooLarge();
    const transfer = new Transfer();
    const headers = { 'Content-Type': type, 'Content-Length': String(size) };
    try {
      const { content_uri } = await this.client({
        ...streamedBody(transfer.watch(open())),
        signal: transfer.signal,
      }).request<{ content_uri: string }>('POST' as Method, '/upload', { filename: name }, undefined, {
        prefix: '/_matrix/media/v3',
        priority: undefined,
        headers: { ...headers, Authorization: `Bearer ${this.token}` },
      });
      return content_uri;
    } catch (error) {
      throw error instanceof HTTPError && error.httpStatus === 413 ? new TooLarge() : failureOf(error);
    }
  }

  private async uploadLimit(): Promise<number> {
    const config = await this.request<{ 'm.upload.size'?: number }>('GET', '/media/config', {
      prefix: ClientPrefix.V1,
    }).catch(unlessRefused());
    return config?.['m.upload.size'] ?? Infinity;
  }

  /** The server that `uri` names is never contacted: the homeserver fetches from it. */
  async download(uri: string): Promise<AsyncIterable<Uint8Array>> {
    const [, server, id] = MXC.exec(uri) ?? [];
    if (!server || !id) throw new Error('Its address is no mxc:// URI');
    const transfer = new Transfer();
    const http = this.client({ signal: transfer.signal });
    const url = http.getUrl(route`/media/download/${server}/${id}`, undefined, ClientPrefix.V1);
    const response = await http.fetch(url, { headers: { Authorization: `Bearer ${this.token}` } });
    if (!response.ok) throw new Error(`The homeserver answered ${response.status}`);
    return transfer.watch(response.body);
  }

  /** The SDK's errors drop their cause, and it sends no stream. */
  private client(overrides: RequestInit): Http {
    const fetchFn: typeof fetch = (url, init) =>
      fetch(url, { ...init, ...overrides }).catch((error: unknown) => {
        throw new Error(messageOf(SendFailure.of(error)));
      });
    const options = { baseUrl: this.baseUrl, prefix: ClientPrefix.V3, onlyData: true as const, fetchFn };
    return new MatrixHttpApi(new TypedEventEmitter(), options);
  }

  /** The SDK's own timeout ends at the headers and never clears its timer. */
  private async within<T>(timeoutMs: number, use: (http: Http) => Promise<T>): Promise<T> {
    this.scope.signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(() => stop.abort(new Error('The homeserver did not answer in time')), timeoutMs);
    this.scope.signal?.addEventListener('abort', abort);
    try {
      return await use(this.client({ signal: stop.signal }));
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
