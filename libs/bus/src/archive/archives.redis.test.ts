import { describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import type { Bus } from '../bus';
import { openBus } from '../buses.suite';
import { listKind, recordKind } from '../records';

const notes = recordKind('note', { owner: 'manager', schema: () => z.string() });
const lines = listKind('lines', { owner: 'manager', schema: () => z.number() });
const RUN = 'run-1';

async function filled(size = 3): Promise<Bus> {
  const bus = await openBus();
  await bus.transact(
    RUN,
    (change) => {
      change.put(notes(RUN, 'a'), 'ä');
      change.add('spent', 7);
      for (let n = 0; n < size; n++) {
        change.append(lines(RUN), n);
        change.emit('history.compacted', { actor: 'a', agent: 'a', task: null, dropped: n });
      }
      change.retire(RUN);
      return 'first';
    },
    { operation: { id: 'once' } },
  );
  return bus;
}

async function everything(bus: Bus) {
  const log = await bus.log(RUN, '0', 10_000);
  return {
    log,
    page: await bus.log(RUN, log[0]?.cursor, 1),
    note: await bus.read.stored(notes(RUN, 'a')),
    absent: await bus.read.get(notes(RUN, 'b')),
    notes: await bus.read.all(notes, RUN),
    slices: await Promise.all(
      [
        [0, -1],
        [1, 1],
        [-2, -1],
        [0, -2],
        [9000, -1],
      ].map((ends) => bus.read.items(lines(RUN), ...ends)),
    ),
    length: await bus.read.length(lines(RUN)),
    counters: await bus.read.allCounters(RUN),
    result: await bus.resultOf(RUN, { id: 'once' }),
  };
}

const keysOf = (bus: Bus) => bus.redis.keys(`${bus.keys.records(RUN)}*`);

describe('an archived space', () => {
  test.each([3, 2500])(
    'with %d entries leaves one key, and reads as it did, there and once it is back',
    async (size) => {
      const bus = await filled(size);
      const before = await everything(bus);
      expect(await bus.archives.archive(RUN)).toBe(true);
      expect(await keysOf(bus)).toEqual([bus.keys.records(RUN)]);
      expect(await everything(await openBus())).toEqual(before);
      await bus.archives.thaw(RUN);
      expect(await bus.archives.keyOf(RUN)).toBeUndefined();
      expect(await everything(bus)).toEqual(before);
    },
  );

  test('comes back for commits, loses none of them, and is retired again', async () => {
    const bus = await filled();
    await bus.archives.archive(RUN);
    expect(await bus.archives.claim(0, 0, 9)).toEqual([]);
    await Promise.all([3, 3, 3].map((n) => bus.transact(RUN, (change) => change.append(lines(RUN), n))));
    expect(await bus.read.items(lines(RUN))).toEqual([0, 1, 2, 3, 3, 3]);
    expect(await bus.archives.claim(0, 0, 9)).toEqual([RUN]);
  });

  test('still knows its operations', async () => {
    const bus = await filled();
    await bus.archives.archive(RUN);
    expect(await bus.transact(RUN, () => 'second', { operation: { id: 'once' } })).toBe('first');
  });

  test('drops a late event', async () => {
    const bus = await filled();
    const [first] = await bus.log(RUN);
    await bus.archives.archive(RUN);
    await bus.handle(first!.event, (change) => change.add('spent', 1));
    expect(await keysOf(bus)).toHaveLength(1);
  });

  test('is purged from both stores', async () => {
    const bus = await filled();
    await bus.archives.archive(RUN);
    const key = (await bus.archives.keyOf(RUN)) as string;
    await bus.archives.purge(RUN);
    expect(await keysOf(bus)).toEqual([]);
    await expect(bus.options.blobs.get(key)).rejects.toMatchObject({ kind: 'not_found' });
  });
});

describe('a space stays in Redis', () => {
  test('while a turn is due', async () => {
    const bus = await filled();
    await bus.transact(RUN, (change) => change.wake({ service: 'manager', run: RUN, actor: 'a' }));
    expect(await bus.archives.archive(RUN)).toBe(false);
  });

  test('if it changes during the upload', async () => {
    const bus = await filled();
    const { blobs } = bus.options;
    const put = blobs.put.bind(blobs);
    blobs.put = async (key, bytes) => {
      await bus.transact(RUN, (change) => change.append(lines(RUN), 3));
      return put(key, bytes);
    };
    expect(await bus.archives.archive(RUN)).toBe(false);
    expect(await bus.read.items(lines(RUN))).toEqual([0, 1, 2, 3]);
  });

  test('if the store does not return what was put', async () => {
    const bus = await filled();
    const { blobs } = bus.options;
    const put = blobs.put.bind(blobs);
    blobs.put = (key, bytes) => put(key, bytes.subarray(1));
    await expect(bus.archives.archive(RUN)).rejects.toThrow('as it was put');
    expect(await bus.read.get(notes(RUN, 'a'))).toBe('ä');
  });
});
