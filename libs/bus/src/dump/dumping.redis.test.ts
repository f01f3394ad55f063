import { randomBytes } from 'node:crypto';
import type { RedisServer } from '@convoke/host';
import { startOwnRedis } from '@convoke/testing';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { Keys } from '../keys';
import { dumpPartition } from './dumping';
import { bytesOf, type DumpedKey } from './reading';
import { restorePartition } from './restoring';

const [source, target] = [new Keys('source', 1), new Keys('target', 1)];
let server: RedisServer;
let redis: Redis;

// Its own, since these tests pause it.
beforeAll(async () => {
  server = await startOwnRedis();
  redis = new Redis(server.url);
});
afterEach(async () => {
  await redis.call('ACL', 'SETUSER', 'default', '+@all');
  await redis.flushall();
});
afterAll(async () => {
  redis.disconnect();
  await server.stop();
});

/** Restores under the other prefix, and returns the size of the largest page. */
async function copy(afterEachPage: () => unknown = () => {}): Promise<number> {
  const pages: DumpedKey[][] = [];
  for await (const page of dumpPartition(redis, source, 0)) {
    pages.push(page);
    await afterEachPage();
  }
  await restorePartition(redis, target, 0, pages.flat());
  return Math.max(...pages.map((page) => page.reduce((sum, step) => sum + bytesOf(step), 0)));
}

it('copies large keys of each type exactly, in pages that stay small', async () => {
  const items = Array.from({ length: 500 }, (_, index) => `é${index} ${randomBytes(4000).toString('hex')}`);
  const at = (name: string) => source.in(0, name);
  await Promise.all([
    redis.set(at('string'), randomBytes(4_000_000), 'EX', 1000),
    redis.rpush(at('list'), ...items),
    redis.sadd(at('set'), items),
    redis.zadd(at('zset'), ...items.flatMap((item, index) => [index / 3, item])),
    redis.hset(at('hash'), Object.fromEntries(items.entries())),
    ...items.map((item) => redis.xadd(at('stream'), '*', 'event', item)),
  ]);
  expect(await copy()).toBeLessThan(2_000_000);
  const read = (keys: Keys) =>
    Promise.all([
      redis.getBuffer(keys.in(0, 'string')).then((bytes) => bytes?.toString('hex')),
      redis.lrange(keys.in(0, 'list'), 0, -1),
      redis.smembers(keys.in(0, 'set')).then((members) => members.sort()),
      redis.zrange(keys.in(0, 'zset'), '0', '-1', 'WITHSCORES'),
      redis.hgetall(keys.in(0, 'hash')),
      redis.xrange(keys.in(0, 'stream'), '-', '+'),
    ]);
  expect(await read(target)).toEqual(await read(source));
  expect(await redis.ttl(target.in(0, 'string'))).toBeGreaterThan(0);
});

/** Each move replaces one key by the next, and counts itself. Any true state has one such key, which the count names. */
const MOVE = `local n = redis.call('INCR', ARGV[1] .. 'count')
redis.call('DEL', ARGV[1] .. 'at:' .. (n - 1))
redis.call('SET', ARGV[1] .. 'at:' .. n, n)`;
const move = (through = redis) => through.eval(MOVE, 0, source.in(0, ''));

async function expectTrueState(): Promise<number> {
  const count = await redis.get(target.in(0, 'count'));
  expect(await redis.keys(target.in(0, 'at:*'))).toEqual([target.in(0, `at:${count}`)]);
  return Number(count);
}

it('gives a state that once was, though a writer never rests', async () => {
  await redis.mset(
    ...Array.from({ length: 3000 }, (_, index) => [source.in(0, `idle:${index}`), '1']).flat(),
  );
  const writer = redis.duplicate();
  await move(writer);
  const moves: Promise<unknown>[] = [];
  // Redis has taken the move, or holds it back, by the time that it has answered twice.
  await copy(async () => {
    moves.push(move(writer));
    await new Promise(setImmediate);
    await redis.ping();
    await redis.ping();
  });
  await Promise.all(moves).finally(() => writer.disconnect());
  expect(await expectTrueState()).toBeGreaterThan(5);
  expect(await redis.keys(target.in(0, 'idle:*'))).toHaveLength(3000);
});

it('fails, and says what to allow, if it may not make a writer wait', async () => {
  await redis.call('ACL', 'SETUSER', 'default', '-client|pause');
  await move();
  await expect(copy(move)).rejects.toThrow(/changed during each of 20 tries.*CLIENT PAUSE/);
});

it('reads a Redis that tells of no changes at one instant', async () => {
  await redis.call('ACL', 'SETUSER', 'default', '-client|tracking');
  await move();
  await copy(move);
  expect(await expectTrueState()).toBe(1);
});
