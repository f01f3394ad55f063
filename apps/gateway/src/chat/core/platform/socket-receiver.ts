import { REQUEST_TIMEOUT_MS, untilAborted, type InboundSink } from './platform';

/** The life of one socket on which a platform pushes events. They are stored one at a time, in order. */
export class SocketReceiver {
  private readonly ending = new AbortController();
  /** Aborts when it ends, for whatever reason. */
  readonly signal = this.ending.signal;
  private readonly deadline: NodeJS.Timeout;
  private readonly stopped = () => this.end();
  private queue = Promise.resolve();
  private fault?: Error;
  private broken = false;

  constructor(
    private readonly sink: InboundSink,
    private readonly stop: AbortSignal,
  ) {
    const late = () => this.end(new Error('The connection was not ready in time.'));
    this.deadline = setTimeout(late, REQUEST_TIMEOUT_MS);
    stop.addEventListener('abort', this.stopped);
    if (stop.aborted) this.end();
  }

  connected(): void {
    clearTimeout(this.deadline);
    if (!this.signal.aborted) this.sink.connected();
  }

  /** After a failure nothing more is stored, or a later event would overtake the one that must come again. */
  inOrder(store: () => Promise<void>): void {
    if (this.signal.aborted) return;
    this.queue = this.queue
      .then(() => (this.broken ? undefined : store()))
      .catch((error: Error) => {
        this.broken = true;
        this.fault = error;
        this.end();
      });
  }

  end(fault?: Error): void {
    if (this.signal.aborted) return;
    this.fault ??= fault;
    clearTimeout(this.deadline);
    this.stop.removeEventListener('abort', this.stopped);
    this.ending.abort();
  }

  /** Settles once it has ended and what it had received is stored. */
  async finished(): Promise<void> {
    await untilAborted(this.signal);
    await this.queue;
    if (this.fault) throw this.fault;
  }
}
