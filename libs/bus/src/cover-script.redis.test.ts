import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { openBus } from './buses.suite';

it('counts a long span in full, and only once, however many short ones end during it', async () => {
  const bus = await openBus();
  const cover = (ms: number) => bus.transact('run-1', (change) => change.cover('worked', ms));
  for (let count = 0; count < 60; count++) {
    await cover(1);
    await sleep(2);
  }
  await cover(3_600_000);
  expect([...(await bus.read.allCounters('run-1'))]).toEqual([['worked', 3_600_000]]);

  const startMs = Date.now();
  await sleep(20);
  await cover(5);
  expect((await bus.read.counters('run-1'))('worked')).toBe(3_600_005);
  await cover(Date.now() - startMs);
  expect((await bus.read.counters('run-1'))('worked')).toBeGreaterThanOrEqual(3_600_019);
});
