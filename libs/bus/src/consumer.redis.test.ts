import { Problem, type RunEvent } from '@convoke/contracts';
import { latch, until } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { z } from 'zod';
import type { Bus } from './bus';
import { atEnd, openBus } from './buses.suite';
import { Consumer } from './consumer';
import { listKind } from './records';

const RUN = 'run-1';
const handled = listKind('handled', { owner: 'manager', schema: () => z.string() })(RUN);

const spent = (reason: string) => ({ reason, run_stamp: '' });
const send = (bus: Bus, reason: string, run = RUN) =>
  bus.transact(run, (change) => change.emit('budget.spent', spent(reason)));
const reasonOf = (event: RunEvent) => (event.type === 'budget.spent' ? event.data.reason : event.type);
const record = (bus: Bus, event: RunEvent) =>
  bus.handle(event, (change) => change.append(handled, reasonOf(event)));
const streamOf = (bus: Bus) => bus.keys.stream(0, 'manager');
const drained = (bus: Bus) =>
  until('the stream is empty', async () => (await bus.redis.xlen(streamOf(bus))) === 0);

async function consume(bus: Bus, dispatch = (event: RunEvent) => record(bus, event)): Promise<void> {
  const consumer = new Consumer(bus, 0, dispatch);
  await consumer.start();
  atEnd(() => consumer.stop());
}

it('handles an event once though it is delivered twice', async () => {
  const bus = await openBus();
  await send(bus, 'once');
  const [entry] = await bus.log(RUN);
  await bus.redis.xadd(streamOf(bus), '*', 'event', JSON.stringify(entry?.event));
  let deliveries = 0;
  await consume(bus, (event) => {
    deliveries++;
    return record(bus, event);
  });
  await drained(bus);
  expect(deliveries).toBe(2);
  expect(await bus.read.items(handled)).toEqual(['once']);
  expect(await bus.read.isQuiet(RUN)).toBe(true);
});

it.each([
  ['in one commit', '', ['a b', 'alone', 'c d']],
  ['one by one if that commit fails', 'b', ['a', 'b', 'alone', 'c d']],
])('answers the events that wait together %s, each once and in order', async (_, failsWith, commits) => {
  const bus = await openBus();
  for (const reason of ['a', 'b', 'alone', 'c', 'd']) await send(bus, reason);
  const fits = (event: RunEvent): event is RunEvent => reasonOf(event) !== 'alone';
  await consume(bus, (event) =>
    bus.handleTogether(event, fits, (change, events) => {
      const reasons = events.map(reasonOf);
      change.append(handled, reasons.join(' '));
      return reasons.indexOf(failsWith) > 0 ? Promise.reject(new Error('A fault')) : Promise.resolve();
    }),
  );
  await drained(bus);
  expect(await bus.read.items(handled)).toEqual(commits);
  expect(await bus.read.isQuiet(RUN)).toBe(true);
});

it('answers an event that waits behind one which was answered before a crash', async () => {
  const bus = await openBus();
  for (const reason of ['before', 'answered', 'unanswered']) await send(bus, reason);
  await record(bus, (await bus.log(RUN))[1]?.event as RunEvent);
  const fits = (event: RunEvent): event is RunEvent => reasonOf(event) !== 'before';
  await consume(bus, (event) =>
    bus.handleTogether(event, fits, (change, events) =>
      Promise.resolve(events.forEach((each) => change.append(handled, reasonOf(each)))),
    ),
  );
  await drained(bus);
  expect(await bus.read.items(handled)).toEqual(['answered', 'before', 'unanswered']);
});

it.each<[string, (bus: Bus, event: RunEvent) => Promise<unknown>]>([
  ['finds nothing to do', async () => {}],
  [
    'finds no run',
    (bus, event) => bus.handle(event, () => Promise.reject(new Problem('not_found', 'No run.'))),
  ],
])(
  'handles an event that a failover lost and its sender repeated, though its first handler %s',
  async (_, first) => {
    const bus = await openBus();
    const stream = streamOf(bus);
    await send(bus, 'repeated');
    let deliveries = 0;
    await consume(bus, async (event) => {
      if (reasonOf(event) !== 'repeated') return;
      if (++deliveries > 1) {
        // Entries are acknowledged in the order in which they were handled.
        await send(bus, 'later', 'run-2');
        await until('the lost entry is acknowledged', () => bus.read.isQuiet('run-2'));
        return record(bus, event);
      }
      // This leaves the stream as a new primary has it: without the entry in hand, and with a later one of its event.
      await bus.redis.xtrim(stream, 'MAXLEN', 0);
      await bus.redis.xadd(stream, '*', 'event', JSON.stringify(event));
      await first(bus, event);
    });
    await until('it is delivered again', () => deliveries === 2);
    await drained(bus);
    expect(await bus.read.items(handled)).toEqual(['repeated']);
    expect(await bus.read.isQuiet(RUN)).toBe(true);
  },
);

it('reclaims the entry of a dead consumer, sets aside one that cannot be parsed, and lets later ones flow', async () => {
  const bus = await openBus();
  const stream = streamOf(bus);
  await send(bus, 'held');
  await bus.redis.xgroup('CREATE', stream, 'handlers', '0');
  await bus.redis.xreadgroup('GROUP', 'handlers', 'dead', 'STREAMS', stream, '>');
  await bus.redis.xadd(stream, '*', 'event', '{"v":1,');
  await send(bus, 'later');

  await consume(bus);
  await drained(bus);

  expect((await bus.read.items(handled)).sort()).toEqual(['held', 'later']);
  expect(await bus.setAside()).toMatchObject([
    { service: 'manager', entry: '{"v":1,', reason: expect.stringContaining('cannot be parsed') },
  ]);
  expect((await bus.redis.xpending(stream, 'handlers'))[0]).toBe(0);
});

it("keeps a run's events in order without holding up another run", async () => {
  const bus = await openBus();
  const slow = latch();
  await send(bus, 'first');
  await send(bus, 'second');
  await send(bus, 'other', 'run-2');
  await consume(bus, async (event) => {
    if (reasonOf(event) === 'first') await slow.opened;
    await record(bus, event);
    if (reasonOf(event) === 'other') slow.open();
  });
  await drained(bus);
  expect(await bus.read.items(handled)).toEqual(['other', 'first', 'second']);
});

it("gives whoever asked the rule's answer, or its problem with nothing changed", async () => {
  const bus = await openBus();
  await consume(bus, (event) =>
    bus.handle(event, (change) => {
      change.append(handled, reasonOf(event));
      if (reasonOf(event) === 'bad') throw new Problem('conflict', 'Not now.');
      return 42;
    }),
  );
  const gateway = await openBus({ service: 'gateway' });
  expect(await gateway.ask(RUN, 'budget.spent', spent('good'))).toBe(42);
  await expect(gateway.ask(RUN, 'budget.spent', spent('bad'))).rejects.toMatchObject({
    kind: 'conflict',
    message: 'Not now.',
  });
  expect(await bus.read.items(handled)).toEqual(['good']);
});

it('handles, as it stops, an entry that was handed to it and never arrived', async () => {
  const bus = await openBus();
  await send(bus, 'cut off');
  await bus.redis.xgroup('CREATE', streamOf(bus), 'handlers', '0');
  await bus.redis.xreadgroup('GROUP', 'handlers', bus.presence.instance, 'STREAMS', streamOf(bus), '>');
  const consumer = new Consumer(bus, 0, (event) => record(bus, event));
  await consumer.start();
  await consumer.stop();
  expect(await bus.read.items(handled)).toEqual(['cut off']);
  expect(await bus.redis.xlen(streamOf(bus))).toBe(0);
});

it('counts no try of an event while a store is away, and shows what its run waits for', async () => {
  const bus = await openBus();
  const stream = streamOf(bus);
  await send(bus, 'patient');
  await bus.redis.xgroup('CREATE', stream, 'handlers', '0');
  const [[id]] = (await bus.redis.xrange(stream, '-', '+')) as [[string, string[]]];
  await bus.redis.xreadgroup('GROUP', 'handlers', 'earlier', 'STREAMS', stream, '>');
  await bus.redis.xclaim(stream, 'handlers', 'earlier', 0, id, 'IDLE', 60_000, 'RETRYCOUNT', 119);
  await consume(bus, () => Promise.reject(new Problem('unavailable', 'The bucket is away.')));
  expect(await until('it is shown', () => bus.outages.of(RUN))).toMatchObject({
    reason: 'The bucket is away.',
  });
  expect(await bus.redis.xpending(stream, 'handlers', '-', '+', 1)).toEqual([
    [id, expect.anything(), expect.anything(), 1],
  ]);
  expect(await bus.setAside()).toEqual([]);
});
