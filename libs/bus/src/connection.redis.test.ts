import { FORMAT_VERSION, messageOf } from '@convoke/contracts';
import { freePort } from '@convoke/host';
import { startOwnRedis } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { atEnd, openBus } from './buses.suite';
import { raiseFormat } from './format';
import { Keys } from './keys';

async function ownRedis(): Promise<string> {
  const redis = await startOwnRedis('right-password');
  atEnd(() => redis.stop());
  return redis.url;
}

it('refuses data in a newer format', async () => {
  const bus = await openBus();
  const newer = FORMAT_VERSION + 1;
  await bus.redis.set(Keys.format(bus.keys.prefix), JSON.stringify({ version: newer, partitions: 1 }));
  await expect(openBus()).rejects.toThrow(
    `This Redis holds data in format ${newer}, and this Convoke reads up to ${FORMAT_VERSION}. Upgrade Convoke.`,
  );
});

it('raises an earlier format, but not while a service of that release is alive', async () => {
  const { redis, keys, presence } = await openBus({ partitions: 4 });
  const stored = async () => JSON.parse((await redis.get(Keys.format(keys.prefix))) ?? '') as unknown;
  await redis.set(Keys.format(keys.prefix), JSON.stringify({ version: 1, partitions: 4 }));
  await presence.beat('gateway');
  const bus = await openBus();
  await expect(raiseFormat(bus, 0)).rejects.toThrow('An earlier Convoke still runs on this Redis (gateway)');
  expect(await stored()).toEqual({ version: 1, partitions: 4 });

  await Promise.all([raiseFormat(bus), presence.leave('gateway')]);
  expect(await stored()).toEqual({ version: FORMAT_VERSION, partitions: 4 });
  await presence.beat('gateway');
  await raiseFormat(bus, 0);
});

it('keeps the number of partitions of the first start', async () => {
  await openBus({ partitions: 4 });
  expect((await openBus({ partitions: 9 })).keys.partitions).toBe(4);
});

it('refuses a Redis that may evict keys', async () => {
  const url = await ownRedis();
  await (await openBus({ url })).redis.config('SET', 'maxmemory-policy', 'allkeys-lru');
  await expect(openBus({ url })).rejects.toThrow(/allkeys-lru.*Set maxmemory-policy noeviction/);
});

it('warns of a Redis only if it does not flush each write', async () => {
  const url = await ownRedis();
  const said: string[] = [];
  const note = (_: object, message: string) => void said.push(message);
  const log = { debug: note, info: note, warn: note, error: note };
  const bus = await openBus({ url, log });
  expect(said).toEqual([]);
  await bus.redis.config('SET', 'appendfsync', 'everysec');
  await openBus({ url, log });
  expect(said).toEqual([expect.stringContaining('appendfsync always')]);
});

it('says that the password is wrong without showing it', async () => {
  const url = (await ownRedis()).replace('right-password', 'other-password');
  const message = await openBus({ url }).then(() => 'opened', messageOf);
  expect(message).toMatch(/^Cannot use Redis at .*WRONGPASS/);
  expect(message).not.toContain('other-password');
});

it('names the address and the next step when Redis cannot be reached', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await expect(openBus({ url: `redis://${address}` })).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(
      `^Cannot use Redis at ${address}: .*ECONNREFUSED.*Start it or correct REDIS_URL`,
    ),
  });
});
