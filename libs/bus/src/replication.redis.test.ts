import { latch, startSentinels, tempFolder, until, type Sentinels } from '@convoke/testing';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { z } from 'zod';
import { atEnd, openBus } from './buses.suite';
import { Consumer } from './consumer';
import { listKind, recordKind, STAMP_LENGTH } from './records';
import { hasReplicaInStep } from './replication';

const RUN = 'run-1';
const words = listKind('words', { owner: 'manager', schema: () => z.string() })(RUN);
const closed = recordKind('closed', { owner: 'manager', schema: () => z.boolean() })(RUN);

let group: Sentinels;
beforeAll(async () => void (group = await startSentinels(tempFolder())));
afterAll(() => group.stop());

it('waits for a replica until it has surely been silent for 2 s', () => {
  const info = (lag: number) =>
    `role:master\r\nslave0:ip=127.0.0.1,port=1,state=online,offset=9,lag=${lag}\r\n`;
  expect([0, 1, 2, 3, 20].filter((lag) => hasReplicaInStep(info(lag)))).toEqual([0, 1, 2]);
});

it('lets nobody go on from a write that a failover then loses', async () => {
  const open = () => openBus({ url: group.url });
  const [bus, ...readers] = await Promise.all([open(), open(), open(), open()]);
  const { keys } = bus;
  const { primary } = group.roles();
  await bus.transact(RUN, (change) => change.emit('budget.spent', { reason: 'kept', run_stamp: '' }));
  const [entry] = await bus.log(RUN);

  const [delivered, written, hasRead, failedOver] = [latch(), latch(), latch(), latch()];
  const consumer = new Consumer(bus, 0, async (event) => {
    delivered.open();
    await written.opened;
    if (!(await bus.read.get(closed))) return bus.handle(event, (change) => change.put(closed, true));
    hasRead.open();
    await failedOver.opened;
  });
  await consumer.start();
  atEnd(() => consumer.stop());
  atEnd(() => [written, failedOver].forEach(({ open }) => open()));
  await delivered.opened;
  // This commit takes the delivery to the replica too, so the successor does not take the entry for a new one.
  await bus.transact(RUN, (change) => change.append(words, 'kept'));

  const failOver = await group.holdReplica();
  await primary.call('RPUSH', keys.list(RUN, words.name), '"lost"');
  await primary.call('XADD', keys.log(RUN), '*', 'event', JSON.stringify(entry?.event));
  await primary.call('HSET', keys.records(RUN), closed.name, `${'0'.repeat(STAMP_LENGTH)}true`);
  written.open();
  await hasRead.opened;

  const reads = Promise.all([
    readers[0].read.items(words),
    readers[1].read.length(words),
    readers[2].log(RUN),
  ]);
  await Promise.race([reads, until('the readers wait', () => primary.says('blocked_clients:4'))]);
  await failOver();
  expect(await reads).toEqual([['kept'], 1, [entry]]);

  failedOver.open();
  await until(
    'the event is acknowledged',
    async () => (await bus.redis.xlen(keys.stream(0, 'manager'))) === 0,
  );
  expect(await bus.read.get(closed)).toBe(true);
});
