import { expect, it } from '@jest/globals';
import { openBus } from './buses.suite';

const demand = (bucket: string, amount: number) => ({ bucket, amount, perMinute: 100 });

it('shares one allowance between two replicas', async () => {
  const [one, other] = [await openBus(), await openBus()];
  const waits = await Promise.all(
    [one, other, one, other].map((bus) => bus.permits.take('model', [demand('tokens', 50)])),
  );
  expect(waits.filter((ms) => ms === 0)).toHaveLength(2);
  expect(Math.max(...waits)).toBeLessThanOrEqual(30_000);
  expect(await other.permits.take('another model', [demand('tokens', 50)])).toBe(0);
});

it('takes from no bucket unless all of them allow it', async () => {
  const { permits } = await openBus();
  await permits.take('model', [demand('tokens', 100)]);
  expect(await permits.take('model', [demand('requests', 100), demand('tokens', 100)])).toBeGreaterThan(0);
  expect(await permits.take('model', [demand('requests', 100)])).toBe(0);
});

it('grants a demand larger than the whole allowance when the bucket is full', async () => {
  const { permits } = await openBus();
  expect(await permits.take('model', [demand('tokens', 5000)])).toBe(0);
});

it('holds every replica to the longest pause that any was told of', async () => {
  const [one, other] = [await openBus(), await openBus()];
  await one.permits.pause('model', 600_000);
  await one.permits.pause('model', 1);
  expect(await other.permits.take('model', [])).toBeGreaterThan(300_000);
});
