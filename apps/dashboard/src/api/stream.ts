import { createParser } from 'eventsource-parser';
import { ApiError, request } from './client';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
/** The gateway writes at least every 15 s, so a stream that is silent for this long is dead. */
const SILENCE_MS = 45_000;

interface Follower {
  message(name: string | undefined, data: string): void;
  /** `ended` says that the gateway closed the stream. Returns whether to connect again. */
  broken(ended: boolean): boolean;
}

const visible = (signal: AbortSignal) =>
  new Promise<void>((resolve) => {
    if (document.hidden)
      document.addEventListener('visibilitychange', () => resolve(), { once: true, signal });
    else resolve();
  });

/**
 * Follows server-sent events, and resumes after a break. A hidden tab lets go of its streams:
 * a browser has six connections to one host for all its tabs.
 */
export async function follow(url: string, signal: AbortSignal, follower: Follower): Promise<void> {
  let lastId: string | undefined;
  for (let waitMs = FIRST_RETRY_MS; !signal.aborted; waitMs = Math.min(waitMs * 2, LAST_RETRY_MS)) {
    await visible(signal);
    const attempt = new AbortController();
    const drop = () => attempt.abort();
    const either = AbortSignal.any([signal, attempt.signal]);
    document.addEventListener('visibilitychange', drop, { signal: either });
    let silence = setTimeout(drop, SILENCE_MS);
    let ended = false;
    try {
      const { body } = await request(url, {
        signal: either,
        headers: lastId ? { 'Last-Event-ID': lastId } : {},
      });
      const parser = createParser({
        onEvent({ id, event, data }) {
          lastId = id ?? lastId;
          waitMs = FIRST_RETRY_MS;
          follower.message(event, data);
        },
      });
      const reader = (body as NonNullable<typeof body>).pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(silence);
        silence = setTimeout(drop, SILENCE_MS);
        parser.feed(chunk.value);
      }
      ended = true;
    } catch (error) {
      if (error instanceof ApiError && [401, 403, 404].includes(error.status)) return;
    } finally {
      clearTimeout(silence);
      drop();
    }
    if (signal.aborted || !follower.broken(ended)) return;
    await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}
