import { until } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { z } from 'zod';
import { Superseded, type Bus } from './bus';
import { atEnd, openBus } from './buses.suite';
import { Lease } from './lease';
import { recordKind, type TurnRef } from './records';

const LONG_MS = 600_000;
const turn: TurnRef = { service: 'worker-runner', run: 'run-1', actor: 'coder' };
const author = recordKind('author', { owner: 'manager', schema: () => z.string() })(turn.run);

const wake = (bus: Bus) => bus.transact(turn.run, (change) => change.wake(turn));

async function claim(bus: Bus, leaseMs = LONG_MS): Promise<Lease | undefined> {
  const lease = new Lease(bus, turn, leaseMs, new AbortController().signal);
  atEnd(() => lease.end());
  return lease.claim().then(
    () => lease,
    (error: unknown) => {
      lease.end();
      if (!(error instanceof Superseded)) throw error;
      return undefined;
    },
  );
}

it('gives no lease for an actor that nobody woke', async () => {
  expect(await claim(await openBus())).toBeUndefined();
});

it('gives the lease to one of many claimants, and to no other when the actor is woken again', async () => {
  const [one, other] = [await openBus(), await openBus()];
  await wake(one);
  const leases = await Promise.all([one, other, one, other, one, other].map((bus) => claim(bus)));
  expect(leases.filter(Boolean)).toHaveLength(1);
  await wake(one);
  expect(await claim(other)).toBeUndefined();
  expect(await one.read.turnState(turn)).toMatchObject({ state: 'running' });
});

it("refuses a stale holder's commit once another holds the lease", async () => {
  const bus = await openBus();
  await wake(bus);
  const stale = (await claim(bus, 100)) as Lease;
  stale.end();
  const successor = await until('the lease runs out', () => claim(bus));
  await successor.commit((change) => change.put(author, 'successor'));
  await expect(stale.commit((change) => change.put(author, 'stale'))).rejects.toThrow(Superseded);
  expect(await bus.read.get(author)).toBe('successor');
});

it('parks the actor on release, and refuses later commits of that holder', async () => {
  const bus = await openBus();
  await wake(bus);
  const lease = (await claim(bus)) as Lease;
  await lease.commit((change) => lease.release(change));
  expect(await bus.read.turnState(turn)).toEqual({ state: 'parked' });
  expect(await bus.read.isQuiet(turn.run)).toBe(true);
  await expect(lease.commit((change) => change.put(author, 'late'))).rejects.toThrow(Superseded);
});

it('aborts a turn whose heartbeat finds that the lease is gone', async () => {
  const bus = await openBus();
  await wake(bus);
  const lease = (await claim(bus, 400)) as Lease;
  await bus.transact(turn.run, (change) => lease.release(change));
  await until('the turn is aborted', () => lease.signal.aborted);
  expect(lease.signal.reason).toBeInstanceOf(Superseded);
});
