import { expect, test } from '@jest/globals';
import { waitBeforeTry } from './back-off';

const MINUTE = 60_000;

/** When each try is made, through an outage of this length. */
function triesDuring(outageMs: number, retryAfterMs?: number): number[] {
  const times = [0];
  for (let now = 0; now < outageMs; times.push(now)) now += waitBeforeTry(times.length, now, retryAfterMs);
  return times;
}

test.each([
  [25_000, 10_000, 10],
  [59 * MINUTE, MINUTE, 100],
  [24 * 60 * MINUTE, 5 * MINUTE, 470],
])('the end of an outage of %d ms is seen within %d ms, in at most %d tries', (outageMs, lateMs, tries) => {
  const times = triesDuring(outageMs);
  expect((times.at(-1) as number) - outageMs).toBeLessThanOrEqual(lateMs);
  expect(times.length).toBeLessThanOrEqual(tries);
});

test("a server's own wait is kept up to 15 minutes, and never makes tries more frequent", () => {
  expect(waitBeforeTry(1, 0, 90_000)).toBe(90_000);
  expect(waitBeforeTry(1, 0, 60 * MINUTE)).toBe(15 * MINUTE);
  expect(triesDuring(59 * MINUTE, 1).length).toBeLessThanOrEqual(100);
});
