import { until } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { z } from 'zod';
import { atEnd, openBus } from './buses.suite';
import { Lease } from './lease';
import { listKind, recordKind, SWEEPER_REST_MS, type Timer, type TurnRef } from './records';
import { startSweeper, type TimerRule } from './sweeper';
import { startTurnWorker } from './turn-worker';

const RUN = 'run-1';
const fired = listKind('fired', { owner: 'manager', schema: () => z.string() })(RUN);
const timer = (id: string, kind = 'deadline'): Timer => ({ service: 'manager', kind, run: RUN, id });
const rules = new Map<string, TimerRule>([['deadline', (due) => (change) => change.append(fired, due.id)]]);

it('rings again for a turn whose job was lost', async () => {
  const bus = await openBus();
  const turn: TurnRef = { service: 'manager', run: RUN, actor: 'lead' };
  const queue = bus.keys.queue('manager');
  await bus.transact(RUN, (change) => change.wake(turn));
  await until('the job is queued', () => bus.redis.llen(`${queue}:turns:wait`));
  await bus.redis.del(await bus.redis.keys(`${queue}:*`));

  const taken: TurnRef[] = [];
  const stopWorker = await startTurnWorker(bus, {
    concurrency: 2,
    leaseMs: 600_000,
    take(lease) {
      taken.push(lease.turn);
      return lease.commit((change) => lease.release(change));
    },
  });
  atEnd(stopWorker);
  atEnd(startSweeper(bus, rules));

  await until('the run is quiet', () => bus.read.isQuiet(RUN));
  expect(taken).toEqual([turn]);
});

it('leaves time to renew a lease that ran out while Redis did not answer', async () => {
  const bus = await openBus();
  const turn: TurnRef = { service: 'manager', run: RUN, actor: 'lead' };
  const jobs = () => bus.redis.llen(`${bus.keys.queue('manager')}:turns:wait`);
  await bus.transact(RUN, (change) => change.wake(turn));
  await until('the job is queued', jobs);
  const lease = new Lease(bus, turn, 100, new AbortController().signal);
  await lease.claim();
  lease.end();

  const silence = bus.redis.blpop(bus.keys.queue('manager'), 3);
  atEnd(startSweeper(bus, rules));
  await silence;
  const backAt = performance.now();
  await until('it rings for a successor', async () => (await jobs()) > 1);
  expect(performance.now() - backAt).toBeGreaterThan(1000);
});

it('fires a due timer once among replicas, and none that is cancelled or not yet due', async () => {
  const [bus, replica] = [await openBus({ partitions: 3 }), await openBus()];
  await bus.transact(RUN, (change) => {
    change.schedule(timer('due|1'), 0);
    change.schedule(timer('cancelled'), 0);
    change.schedule(timer('far'), 3_600_000);
  });
  await bus.transact(RUN, (change) => change.unschedule(timer('cancelled')));
  const stops = [startSweeper(bus, rules), startSweeper(replica, rules)];
  stops.forEach(atEnd);
  await until('a timer fires', () => bus.read.length(fired));
  await bus.transact(RUN, (change) => change.schedule(timer('next'), 1));
  await until('the next fires', async () => (await bus.read.items(fired)).includes('next'));
  await Promise.all(stops.map((stop) => stop()));
  expect(await bus.read.items(fired)).toEqual(['due|1', 'next']);
});

it('tries a timer again after its rule fails, and keeps nothing of the failed try', async () => {
  const bus = await openBus();
  await bus.transact(RUN, (change) =>
    change.put(recordKind('run', { owner: 'manager', schema: () => z.literal(true) })(RUN), true),
  );
  let tries = 0;
  const flaky: TimerRule = () => (change) => {
    change.append(fired, `try ${++tries}`);
    if (tries === 1) throw new Error('Not this time');
  };
  await bus.transact(RUN, (change) => change.schedule(timer('a', 'flaky'), 0));
  atEnd(startSweeper(bus, new Map([['flaky', flaky]])));
  await until('the timer fires', () => bus.read.length(fired));
  expect(await bus.read.items(fired)).toEqual(['try 2']);
});

it('is told of a timer that falls due before it would next look, and of no other', async () => {
  const bus = await openBus();
  const told: string[] = [];
  await bus.signals.listen(bus.keys.dueSoonChannel('manager'), (run) => told.push(run));
  await bus.transact('run-far', (change) =>
    change.schedule({ ...timer('a'), run: 'run-far' }, SWEEPER_REST_MS),
  );
  await bus.transact(RUN, (change) => change.schedule(timer('a'), SWEEPER_REST_MS - 1));
  await until('it is told', () => told.length);
  expect(told).toEqual([RUN]);
});

it('passes on a wake-up that a stopping worker has swallowed', async () => {
  const bus = await openBus();
  const queue = `${bus.keys.queue('manager')}:turns`;
  await bus.doorbell.nudge('manager');
  expect(await bus.redis.zcard(`${queue}:marker`)).toBe(0);
  await bus.doorbell.ring({ service: 'manager', run: RUN, actor: 'lead' }, '1');
  expect(await bus.redis.zpopmin(`${queue}:marker`)).not.toEqual([]);
  await bus.doorbell.nudge('manager');
  expect(await bus.redis.zcard(`${queue}:marker`)).toBe(1);
});
