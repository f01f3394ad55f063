import { once } from 'node:events';
import type { ServerResponse } from 'node:http';

/** A quiet stream is kept alive, for the sake of proxies and of clients that watch for silence. */
const KEEP_ALIVE_MS = 15_000;
/** A client that falls this far behind a source that cannot wait is dropped. */
export const MAX_UNSENT_BYTES = 16 * 2 ** 20;

export interface ServerEvent {
  id?: string;
  event?: string;
  data: object | '[DONE]';
}

const frameOf = ({ id, event, data }: ServerEvent) =>
  `${id ? `id: ${id}\n` : ''}${event ? `event: ${event}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`;

/** Writes server-sent events. Nest's `@Sse` cannot slow its source, so it would drop a slow reader of a long log. */
export class EventStream {
  private readonly closing = new AbortController();
  /** Aborts when the stream has ended, the client has left, or its access was taken away. */
  readonly closed = this.closing.signal;

  constructor(private readonly response: ServerResponse) {
    response
      .writeHead(200, {
        'Content-Type': 'text/event-stream',
        'Cache-Control': 'no-store',
        'X-Accel-Buffering': 'no',
      })
      .flushHeaders();
    const keepAlive = setInterval(() => this.write(': still here\n\n'), KEEP_ALIVE_MS);
    const close = () => {
      clearInterval(keepAlive);
      this.closing.abort();
    };
    if (response.closed) close();
    else response.once('close', close);
  }

  /** Resolves once the client can take more, or has gone. */
  async send(...events: ServerEvent[]): Promise<void> {
    if (events.length === 0 || this.write(events.map(frameOf).join(''))) return;
    await once(this.response, 'drain', { signal: this.closed }).catch(() => {});
  }

  /** For a source that cannot wait. */
  push(event: ServerEvent): void {
    if (this.response.writableLength > MAX_UNSENT_BYTES) this.response.destroy();
    else this.write(frameOf(event));
  }

  end(): void {
    this.response.end();
  }

  private write(text: string): boolean {
    return this.response.writableEnded || this.response.write(text);
  }
}
