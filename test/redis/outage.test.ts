import { recordKind } from '@convoke/bus';
import type { ChatView, RunView } from '@convoke/contracts';
import { fakeTelegram, latch, testRedisUrl, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { startProxy } from '../faults/proxy';
import { atEnd } from '../support/clean-up';
import { TOKEN } from '../support/client';
import { Terminal } from '../support/command';
import { write } from '../support/plays';
import { Stack, teamOf } from '../support/stack';

test('while Redis is away, a script ends with 3, a terminal waits, and a chat with a live run hears of it once', async () => {
  const proxy = await startProxy(testRedisUrl());
  atEnd(() => proxy.stop());
  const back = latch();
  const stack = await Stack.start(
    teamOf(['solo']),
    {
      solo: [
        write('a.txt', 'A'),
        ({ all }) => (all.includes('Quick') ? 'At once.' : back.opened.then(() => 'Done.')),
      ],
    },
    { env: { REDIS_URL: proxy.url, CONVOKE_LEASE: '2s' } },
  );
  await stack.add('gateway', 'second gateway', { CONVOKE_LISTEN: ':0' });
  const chat = await fakeTelegram('polling');
  atEnd(() => chat.stop());
  const channel = { ...chat.channel, team: 'team', allow_from: [chat.ids.ann, chat.ids.bob] };
  await stack.api.send('PUT', '/v1/channels/chat', channel);
  const heard = (words: string) => chat.seen.filter(({ text }) => text.includes(words));
  await chat.say({ from: 'bob', text: 'Quick' });
  await chat.say({ from: 'ann', text: 'Slow' });
  const space = await until('the chat has a run', async () => {
    const { chats } = await stack.api.get<{ chats: ChatView[] }>(`/v1/chats?target=${chat.ids.ann}`);
    return chats[0]?.id;
  });
  const watchers = new Set<unknown>();
  await until('both gateways have served the chat', async () => {
    const watcher = await stack.bus.read.get(
      recordKind('watcher', { owner: 'gateway', schema: () => z.unknown() })(space),
    );
    if (watcher && watchers.add(watcher).size === 2) return true;
    const before = chat.seen.length;
    await chat.say({ from: 'ann', text: '/status' });
    await until('it is answered', () => chat.seen.length > before);
    return false;
  });

  const env = { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN, CONVOKE_MAX_WAIT: '1ms' };
  const terminal = new Terminal({}, env);
  const script = terminal.run(['run', '--team', 'team', '--task', 'Slow', '--json']);
  let said = '';
  script.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
  const { session, shown } = terminal.runOnTty(['run', '--team', 'team', '--task', 'Slow'], {
    TERM: 'xterm',
  });
  await until(
    'both commands follow their runs',
    () => said.includes('write_file') && shown().includes('thinking'),
  );
  await until('the other chat is answered', () => heard('At once.').length === 1);

  proxy.close();
  atEnd(() => proxy.open());
  const { exitCode, stderr, stdout } = await script;
  expect([exitCode, stderr]).toEqual([
    3,
    expect.stringMatching(/waits for Redis[^]*To go on:\n.* resume run-/),
  ]);
  const { id, waiting_on } = JSON.parse(stdout) as RunView;
  expect(waiting_on).toMatchObject([{ kind: 'storage' }]);
  await until('the terminal is told', () => /waits for Redis[^]*goes on by itself/.test(shown()));
  await until('the chat is told', () => heard('waits for Redis').length > 0);

  proxy.open();
  back.open();
  expect((await session).exitCode).toBe(0);
  expect(await stack.api.ended(id)).toMatchObject({ status: 'completed' });
  await until('the chat has its answer', () => heard('Done.').length > 0);
  expect(heard('waits for Redis')).toHaveLength(1);
});
