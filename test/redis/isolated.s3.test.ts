import { readFileSync, readlinkSync } from 'node:fs';
import { hang, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { echo, shell } from '../support/plays';
import { runner, Stack, teamOf } from '../support/stack';

test('a runner that shares only Redis and S3 goes on with the files that another one made', async () => {
  let isHandedOver = false;
  const stack = await Stack.start(
    teamOf([runner('solo')]),
    {
      solo: [
        shell('echo from the first > note.txt'),
        () => (isHandedOver ? shell('tr a-z A-Z < note.txt | tee loud.txt') : hang),
        echo,
      ],
    },
    { isolated: true },
  );
  const run = await stack.api.start();
  await until('the first has run its command', () => stack.model.requests.length === 2);
  await stack.add('worker-runner', 'second');

  const pids = stack.logs
    .map((line) => JSON.parse(line) as { service: string; pid: number })
    .flatMap(({ service, pid }) => (service === 'worker-runner' ? [pid] : []));
  const namespaces = new Set([process.pid, ...pids].map((pid) => readlinkSync(`/proc/${pid}/ns/net`)));
  expect(namespaces.size).toBe(3);
  for (const pid of pids) expect(readFileSync(`/proc/${pid}/net/route`, 'utf8').trim()).not.toContain('\n');

  isHandedOver = true;
  await stack.stop('worker-runner');
  expect((await stack.api.ended(run)).answer).toContain('FROM THE FIRST');
  expect(await stack.api.file(run, 'loud.txt')).toBe('FROM THE FIRST\n');
});
