import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder, testS3, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { startProxy } from './faults/proxy';
import { atEnd } from './support/clean-up';
import { shell } from './support/plays';
import { runner, Stack, teamOf } from './support/stack';

test('while S3 is away a run says that it waits, and then keeps the step that was under way', async () => {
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
  const id = await api.start();
  await until('the command starts', async () => (await stack.events(id, 'tool.started')).length > 0);
  proxy.close();
  writeFileSync(join(gate, 'open'), '');
  const { waiting_on } = await api.until(id, 'it waits', (run) => run.waiting_on.length > 0);
  expect(waiting_on).toMatchObject([
    { kind: 'storage', description: expect.stringContaining('Cannot use bucket') },
  ]);

  proxy.open();
  expect((await api.ended(id)).status).toBe('completed');
  expect(await stack.events(id, 'tool.finished')).toMatchObject([{ outcome: 'ok' }]);
  expect(await stack.events(id, 'run.notice')).toMatchObject([
    { text: expect.stringContaining('waits for storage') },
  ]);
  expect(await api.file(id, 'small.txt')).toBe('once\n');
  expect(await api.file(id, 'large.bin')).toHaveLength(20_000_000);
});
