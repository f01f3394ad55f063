const SECOND = 1000;
const MINUTE = 60 * SECOND;
const FIRST_DELAY_MS = 500;
/** A server that asks for a longer wait is asked again after this, since it may be back sooner. */
export const MAX_RETRY_AFTER_MS = 15 * MINUTE;

/** A short outage is soon seen to be over, and a long one fills no log. */
const longestDelayMs = (waitedMs: number) =>
  waitedMs < 60 * MINUTE ? Math.min(Math.max(waitedMs / 10, 10 * SECOND), MINUTE) : 5 * MINUTE;

/** How long to wait after so many failed tries in a row, which began `waitedMs` ago. */
export function waitBeforeTry(tries: number, waitedMs: number, retryAfterMs = 0): number {
  const delayMs = Math.min(FIRST_DELAY_MS * 2 ** (tries - 1), longestDelayMs(waitedMs));
  return Math.max(delayMs * (0.75 + Math.random() / 4), Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
}
