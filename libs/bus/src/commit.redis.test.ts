import { describe, expect, it } from '@jest/globals';
import { z } from 'zod';
import { Superseded } from './bus';
import { openBus } from './buses.suite';
import type { Change, Guard } from './change';
import { listKind, recordKind } from './records';

const RUN = 'run-1';
const tally = recordKind('tally', { owner: 'manager', schema: () => z.number() });
const notes = listKind('notes', { owner: 'manager', schema: () => z.string() });

async function increment(change: Change): Promise<number> {
  const next = ((await change.get(tally(change.space))) ?? 0) + 1;
  change.put(tally(change.space), next);
  return next;
}

function writeOneOfEach(change: Change): void {
  const run = change.space;
  change.put(tally(run), 1);
  change.append(notes(run), 'note');
  change.add('tokens', 5);
  change.index('runs', run);
  change.emit('run.concluded', { status: 'failed' });
  change.schedule({ service: 'manager', kind: 'deadline', run, id: 'a' }, 60_000);
}

describe('an operation', () => {
  it.each([{ id: 'op' }, { id: 'op', rememberMs: 600_000 }, { id: 'op', slot: 'turn' }])(
    'returns its earlier reply and changes nothing when it is repeated: %j',
    async (operation) => {
      const bus = await openBus();
      const rule = (change: Change) => {
        change.emit('run.notice', { text: 'counted', task: null });
        return increment(change);
      };
      expect(await bus.transact(RUN, rule, { operation })).toBe(1);
      expect(await bus.transact(RUN, rule, { operation })).toBe(1);
      expect(await bus.resultOf(RUN, operation)).toBe(1);
      expect(await bus.read.get(tally(RUN))).toBe(1);
      expect(await bus.log(RUN)).toHaveLength(1);
    },
  );

  it('is not mistaken for another in its slot whose id starts the same', async () => {
    const bus = await openBus();
    await bus.transact(RUN, increment, { operation: { id: 'op/10', slot: 'turn' } });
    const operation = { id: 'op/1', slot: 'turn' };
    expect(await bus.resultOf(RUN, operation)).toBeUndefined();
    expect(await bus.transact(RUN, increment, { operation })).toBe(2);
  });
});

describe('a guard', () => {
  it('has the rule run again when a record that it read has changed', async () => {
    const bus = await openBus();
    const seen: number[] = [];
    await bus.transact(RUN, async (change) => {
      seen.push(await increment(change));
      if (seen.length === 1) await bus.transact(RUN, (rival) => rival.put(tally(RUN), 10));
    });
    expect(seen).toEqual([1, 11]);
    expect(await bus.read.get(tally(RUN))).toBe(11);
  });

  it('loses none of the increments that two replicas make at once', async () => {
    const buses = [await openBus(), await openBus()];
    const replies = await Promise.all(
      buses.flatMap((bus) => Array.from({ length: 20 }, () => bus.transact(RUN, increment))),
    );
    expect(replies.sort((a, b) => a - b)).toEqual(Array.from({ length: 40 }, (_, i) => i + 1));
  });

  it.each<Guard>([
    { guard: 'lease', turn: { service: 'manager', run: RUN, actor: 'a' }, token: 'not held' },
    { guard: 'overdue', due: { service: 'manager', run: RUN, actor: 'a' } },
    { guard: 'unhandled', mail: 'never sent' },
    { guard: 'in stream', service: 'manager', entry: '1-0' },
  ])('lets nothing be written when it fails: $guard', async (guard) => {
    const bus = await openBus();
    const refused = bus.transact(RUN, (change) => {
      writeOneOfEach(change);
      change.guard(guard);
    });
    await expect(refused).rejects.toThrow(Superseded);
    const { prefix } = bus.keys;
    expect(await bus.redis.keys(`${prefix}:*`)).toEqual([`${prefix}:{p0}:format`]);
  });
});

describe('a commit', () => {
  it('writes nothing when the stream of a service is a key of another type', async () => {
    const bus = await openBus();
    await bus.redis.set(bus.keys.stream(0, 'manager'), 'not a stream');
    const rule = (change: Change) => (
      writeOneOfEach(change),
      change.emit('run.concluded', { status: 'failed' })
    );
    await expect(bus.transact(RUN, rule)).rejects.toThrow('is not a stream');
    expect(await bus.read.get(tally(RUN))).toBeUndefined();
  });

  it('keeps all its keys under one hash tag when there are several partitions', async () => {
    const bus = await openBus({ partitions: 4 });
    const known = new Set(await bus.redis.keys(`${bus.keys.prefix}:*`));
    const used = new Set<string | undefined>();
    for (let i = 0; i < 16; i++) {
      await bus.transact(`run-${i}`, writeOneOfEach);
      const fresh = (await bus.redis.keys(`${bus.keys.prefix}:*`)).filter((key) => !known.has(key));
      const tags = new Set(fresh.map((key) => /\{(.*?)\}/.exec(key)?.[1]));
      expect([...tags]).toEqual([`p${bus.keys.partitionOf(`run-${i}`)}`]);
      for (const key of fresh) known.add(key);
      for (const tag of tags) used.add(tag);
    }
    expect(used.size).toBeGreaterThan(1);
    expect(await bus.read.index('runs', 100)).toHaveLength(16);
  });

  it("may reach its run's conversation, and no space of another partition", async () => {
    const bus = await openBus({ partitions: 4 });
    const run = bus.keys.newRunId('chat');
    await bus.transact(run, (change) => change.put(tally('chat'), 1));
    expect(await bus.read.get(tally('chat'))).toBe(1);

    const far = Array.from({ length: 50 }, (_, i) => `run-${i}`).find(
      (space) => bus.keys.partitionOf(space) !== bus.keys.partitionOf(run),
    ) as string;
    await expect(bus.transact(run, (change) => change.put(tally(far), 1))).rejects.toThrow(
      'outside the partition',
    );
  });
});
