import { createParser, type EventSourceMessage } from 'eventsource-parser';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5000;
/** The gateway writes at least every 15 s, so a stream that is silent for this long is dead. */
const SILENCE_MS = 45_000;

/** Comes whenever a connection is over. Whoever reads on has the stream resumed after its last event. */
export interface Disconnected {
  type: 'disconnected';
  /** Whether the gateway had accepted this connection. */
  opened: boolean;
  /** Undefined if the gateway ended the stream. */
  error?: Error;
}

export interface FollowOptions {
  signal: AbortSignal;
  /** The longest wait before the next connection. */
  maxRetryMs?: number;
  /** Awaited before each connection. */
  beforeConnecting?(isFirst: boolean): Promise<void>;
}

type Open = (headers: Record<string, string>, signal: AbortSignal) => Promise<Response>;

/** Reads server-sent events over one connection after another, until `signal` aborts or the caller stops. */
export async function* followEvents<Event>(
  open: Open,
  options: FollowOptions,
): AsyncGenerator<Event | Disconnected> {
  const { signal, maxRetryMs = MAX_RETRY_MS } = options;
  let lastId: string | undefined;
  for (let isFirst = true, waitMs = FIRST_RETRY_MS; !signal.aborted; isFirst = false) {
    await options.beforeConnecting?.(isFirst);
    const connection = new AbortController();
    const end: Disconnected = { type: 'disconnected', opened: false };
    try {
      const either = AbortSignal.any([signal, connection.signal]);
      const opening = open(lastId ? { 'Last-Event-ID': lastId } : {}, either);
      const response = await unlessSilent(opening, connection);
      end.opened = true;
      for await (const { id, event, data } of messagesOf(response, connection)) {
        lastId = id ?? lastId;
        waitMs = FIRST_RETRY_MS;
        const parsed: unknown = JSON.parse(data);
        // A standing is the one event whose data does not name its type.
        yield (event === 'standing' ? { type: event, data: parsed } : parsed) as Event;
      }
    } catch (error) {
      end.error = error as Error;
    } finally {
      connection.abort();
    }
    if (signal.aborted) return;
    yield end;
    await pause(waitMs, signal);
    // oxlint-disable-next-line no-useless-assignment -- The next round reads it.
    waitMs = Math.min(2 * waitMs, maxRetryMs);
  }
}

/** Through a reader, since Safari cannot iterate over a stream. */
async function* messagesOf(
  { body }: Response,
  connection: AbortController,
): AsyncGenerator<EventSourceMessage> {
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  while (reader) {
    const { done, value } = await unlessSilent(reader.read(), connection);
    if (done) return;
    parser.feed(value);
    yield* messages.splice(0);
  }
}

function unlessSilent<T>(reading: Promise<T>, connection: AbortController): Promise<T> {
  const timer = setTimeout(() => connection.abort(new Error('It has fallen silent')), SILENCE_MS);
  return reading.finally(() => clearTimeout(timer));
}

/** Ends early if `signal` aborts. A browser has no `node:timers/promises`. */
function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    signal.addEventListener('abort', end);
  });
}
