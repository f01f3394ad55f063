import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SPEND } from '@convoke/domain/budget';
import { tempFolder, testS3, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { startProxy } from './faults/proxy';
import { atEnd } from './support/clean-up';
import { shell } from './support/plays';
import { runner, Stack, teamOf } from './support/stack';

const WAIT_MS = 1500;

test('while S3 is away a run says that it waits, which takes none of its time, and then keeps the step that was under way', async () => {
  const proxy = await startProxy(testS3().S3_ENDPOINT);
  atEnd(() => proxy.stop());
  const gate = tempFolder();
  const command =
    'until test -e "$GATE/open"; do sleep 0.05; done; head -c 20000000 /dev/zero >>large.bin; echo once >>small.txt';
  const stack = await Stack.start(
    teamOf([runner('solo')], { sandbox: { mounts: [gate], env: { GATE: gate } } }),
    { solo: [shell(command), 'Done.'] },
    { env: { ...testS3(), S3_ENDPOINT: proxy.url } },
  );
  const { api } = stack;
  const startMs = Date.now();
  const id = await api.start();
  await until('the command starts', async () => (await stack.events(id, 'tool.started')).length > 0);
  proxy.close();
  writeFileSync(join(gate, 'open'), '');
  const { waiting_on } = await api.until(id, 'it waits', (run) => run.waiting_on.length > 0);
  expect(waiting_on).toMatchObject([
    { kind: 'storage', description: expect.stringContaining('Cannot use bucket') },
  ]);

  const waitFromMs = Date.now();
  await until('it has waited', () => Date.now() > waitFromMs + WAIT_MS);
  proxy.open();
  expect((await api.ended(id)).status).toBe('completed');
  expect((await stack.bus.read.counters(id))(SPEND.workedMs)).toBeLessThan(Date.now() - startMs - WAIT_MS);
  expect(await stack.events(id, 'tool.finished')).toMatchObject([{ outcome: 'ok' }]);
  expect(await stack.events(id, 'run.notice')).toMatchObject([
    { text: expect.stringContaining('waits for storage') },
  ]);
  expect(await api.file(id, 'small.txt')).toBe('once\n');
  expect(await api.file(id, 'large.bin')).toHaveLength(20_000_000);
});
