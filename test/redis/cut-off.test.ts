// The models play scripts, so these tests prove the runtime and not the answers.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, latch, tempFolder, testRedisUrl, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { startProxy } from '../faults/proxy';
import { atEnd } from '../support/clean-up';
import { mcpServer, says } from '../support/mcp-server';
import { after, delegate, echo, shell } from '../support/plays';
import { processesWith } from '../support/processes';
import { openSocket, openStream } from '../support/socket';
import { LEAD, runner, Stack, teamOf } from '../support/stack';

/** Long enough for a run's time limit to be looked at. */
const LOOKED_AT_MS = 1200;

async function proxyToRedis() {
  const proxy = await startProxy(testRedisUrl());
  atEnd(() => proxy.stop());
  return proxy;
}

test('an outage longer than the lease costs no command and no model call, but stops those that have the network', async () => {
  const proxy = await proxyToRedis();
  const cues = tempFolder();
  const back = latch();
  const waiting = (cue: string) => `until [ -e ${join(cues, cue)} ]; do sleep 0.1; done; touch made`;
  const isRunning = async (cue: string) => (await processesWith(join(cues, cue))).length > 0;
  const sandbox = { mounts: [cues] };
  const teams = [
    teamOf([runner('confined')], { name: 'confined', sandbox }),
    teamOf([runner('online', { network: true })], { name: 'online', sandbox }),
    teamOf([LEAD, runner('checked', { network: true })], { name: 'checked', sandbox }),
    teamOf(['thinker'], { name: 'thinker' }),
  ];
  const { api, model } = await Stack.start(
    teams,
    {
      confined: [shell(waiting('confined')), echo],
      online: [shell(waiting('online')), echo],
      lead: [delegate('checked', 'Work', { check: waiting('check') }), 'Checked.'],
      checked: ['Done.'],
      thinker: [after(back.opened, 'Thought.')],
    },
    { env: { REDIS_URL: proxy.url, CONVOKE_LEASE: '2s' } },
  );
  const ids = await Promise.all(teams.map(({ name }) => api.start('Go.', { team: name })));
  for (const cue of ['confined', 'online', 'check']) await until(`${cue} runs`, () => isRunning(cue));
  await until('the model is asked', () => model.of('thinker').length > 0);

  proxy.close();
  atEnd(() => proxy.open());
  for (const cue of ['online', 'check'])
    await until(`${cue} is stopped`, async () => !(await isRunning(cue)));
  await sleep(1000);
  for (const cue of ['confined', 'check']) writeFileSync(join(cues, cue), '');
  await until('the other has ended', async () => !(await isRunning('confined')));
  proxy.open();
  back.open();

  expect(await Promise.all(ids.map(async (id) => (await api.ended(id)).answer))).toEqual([
    expect.stringContaining('Exit code 0'),
    expect.stringContaining('unknown'),
    'Checked.',
    'Thought.',
  ]);
  expect(await api.paths(ids[0] ?? '')).toEqual(['made']);
  expect(model.of('thinker')).toHaveLength(1);
});

test('an outage is no working time', async () => {
  const proxy = await proxyToRedis();
  const back = latch();
  const { api, model } = await Stack.start(
    teamOf(['solo'], { budget: { max_duration: '6s' } }),
    { solo: [after(back.opened, 'Done.')] },
    { env: { REDIS_URL: proxy.url, CONVOKE_LEASE: '2s' } },
  );
  const id = await api.start();
  await until('the model is asked', () => model.requests.length > 0);
  await sleep(LOOKED_AT_MS);
  proxy.close();
  await sleep(7000);
  proxy.open();
  await api.run(id);
  await sleep(LOOKED_AT_MS);
  back.open();
  const { status } = await api.until(id, 'it rests', (run) => run.status !== 'running');
  expect([status, model.requests.length]).toEqual(['completed', 1]);
});

test('the feed and the socket hang up when Redis is lost, and tell of runs again once they are opened anew', async () => {
  const proxy = await proxyToRedis();
  const { api } = await Stack.start(teamOf(['solo']), { solo: ['Done.'] }, { env: { REDIS_URL: proxy.url } });
  const watch = () => Promise.all([openStream(api, '/v1/events'), openSocket(api)]);
  const [lostFeed, lostSocket] = await watch();
  proxy.drop();
  await until('both are closed', () => !lostFeed.open && !lostSocket.isOpen());
  const [feed, socket] = await watch();
  const { id } = await api.finish();
  await until(
    'both tell of the run',
    () => feed.text.includes(id) && JSON.stringify(socket.frames).includes(id),
  );
});

test('a runner that hears of its own commit only after another has taken over does not make the call', async () => {
  const proxy = await proxyToRedis();
  const { entry, calls } = await mcpServer({ file: { run: () => says('Filed') } });
  const stack = await Stack.start(
    teamOf([{ name: 'solo', allowed_tools: ['tracker__*'] }], { mcp_servers: [entry] }),
    { solo: [call('tracker__file'), echo] },
    { without: ['worker-runner'], env: { CONVOKE_LEASE: '2s' } },
  );
  await stack.add('worker-runner', 'cut off', { REDIS_URL: proxy.url });
  const stalled = proxy.stallAfter(/tool\.started/);
  atEnd(() => proxy.flow());
  const id = await stack.api.start();
  await stalled;
  await stack.add('worker-runner');
  expect((await stack.api.ended(id)).answer).toContain('unknown');
  proxy.flowBack();
  await sleep(500);
  proxy.flow();
  await until('the first learns of it', () => stack.logs.some((line) => line.includes('Lost a lease')));
  expect(calls).toEqual([]);
});
