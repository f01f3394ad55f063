// What is the same on every platform, shown on Telegram. The models play scripts, so this proves the runtime and not the answers.
import { readFileSync } from 'node:fs';
import { call, fakeTelegram, hang, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import { ROOT, Terminal } from '../support/command';
import { PNG } from '../support/documents';
import { delegate, echo, read } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { chatting, parrot } from './chatting';

const polling = () => fakeTelegram('polling');
const TELEGRAM = { message: { text: 'Prepare a brief', chat: { id: 12345 }, from: { id: 7 } } };
const FEISHU = {
  header: { event_type: 'im.message.receive_v1' },
  event: {
    sender: { sender_id: { open_id: 'ou_x' } },
    message: { chat_id: 'oc_123', message_type: 'text', content: '{"text":"Draft the update"}' },
  },
};
const hook = (url: string, body: object, headers = {}) =>
  fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });

test('a stranger gets a code and nothing else until an administrator approves it, and then reaches only that team', async () => {
  const { chat, stack, hears, textsIn } = await chatting(
    polling,
    { solo: parrot },
    { channel: { allow_from: [] } },
  );
  for (const text of ['Let me in', 'Please']) await chat.say({ from: 'ann', text });
  await chat.say({ from: 'bob', in: 'group', text: 'And me', mention: true });
  const code = /pair (\w{8})/.exec((await hears('ann', 'I do not know you')).text)?.[1];
  await until('Bob is ignored', () => stack.logs.some((line) => line.includes('not allowed')));
  expect(await stack.api.post(`/v1/pairings/${code}/approve`)).toMatchObject({
    reach: { teams: ['team'] },
    has_token: false,
  });
  await chat.say({ from: 'ann', text: 'now' });
  await hears('ann', 'Heard now');
  expect([textsIn('ann').length, textsIn('group'), stack.model.requests.length]).toEqual([3, [], 1]);
});

test('on an open channel a guest neither sees nor approves the draft; its approver gets it in their own chat', async () => {
  const team = teamOf(['solo'], { policies: { require_approval_for_messages: true, approvers: ['ann'] } });
  const { chat, stack, hears, textsIn } = await chatting(
    polling,
    { solo: ['The draft'] },
    { team, channel: { dm_policy: 'open', allow_from: [] } },
  );
  await stack.api.human('ann', { identities: [`telegram:${chat.ids.ann}`] });
  await chat.say({ from: 'ann', text: '/start' });
  await hears('ann', '/status');
  await chat.say({ from: 'bob', text: 'Write' });
  const asking = await hears('ann', 'The draft');
  await chat.say({ from: 'bob', text: `/approve ${/approval-[\w-]+/.exec(asking.text)?.[0]}` });
  await hears('bob', 'You may not decide');
  expect(textsIn('bob').join()).not.toContain('The draft');
  await chat.press('ann', asking, 'Approve');
  expect((await hears('bob', 'The draft')).text).toBe('The draft');
});

test('/status, /tasks, /stop, /memory and /reset work while the model hangs', async () => {
  const team = teamOf([LEAD, 'worker'], { memory: { enabled: true } });
  const { chat, stack, hears } = await chatting(
    polling,
    {
      lead: (asked) =>
        asked.news.startsWith('Begin') ? delegate('worker', 'Think hard') : `History: ${asked.step}`,
      worker: [hang],
    },
    { team, channel: { progress: 'off' } },
  );
  const asks = async (text: string, words: string) => (
    await chat.say({ from: 'ann', text }),
    hears('ann', words)
  );
  await chat.say({ from: 'ann', text: 'Begin' });
  await until('the worker thinks', () => stack.model.of('worker').length > 0);
  await asks('/tasks', 'worker: Think hard');
  await asks('/Status@convoke_bot', 'running');
  await asks('/stop', 'Stopped.');
  await asks('/memory', 'Begin → ');
  await asks('Again', 'History: 1');
  await asks('/reset', 'afresh');
  await asks('Anew', 'History: 0');
});

test("with leader progress the lead's notes are sent, a plain message answers a question, and a late file and an image reach the agent", async () => {
  const { chat, hears, textsIn } = await chatting(
    polling,
    {
      solo: [
        { text: 'Let me ask.', calls: [call('ask_human', { question: 'Which colour?' })] },
        ({ news }) => read(`${/folder (\S+\/)/.exec(news)?.[1]}photo.png`),
        ({ news }) => `Seen: ${news}`,
        echo,
      ],
    },
    { channel: { progress: 'leader' } },
  );
  await chat.say({ from: 'ann', text: 'Paint' });
  await hears('ann', 'Which colour?');
  await chat.say({ from: 'ann', text: '', file: { name: '../photo.png', bytes: PNG } });
  await hears('ann', 'cannot see images');
  await chat.say({ from: 'ann', text: 'Blue' });
  await hears('ann', 'The human answered: Blue');
  expect(textsIn('ann')[0]).toBe('Let me ask.');
});

test('a webhook without its secret is refused, and a channel is rebound with no restart', async () => {
  const { chat, stack, hears, definition, runCount } = await chatting(() => fakeTelegram('webhook'), {
    other: parrot,
  });
  for (const headers of [{}, { 'X-Telegram-Bot-Api-Secret-Token': 'wrong' }])
    expect((await hook(`${stack.api.url}/webhooks/telegram`, TELEGRAM, headers)).status).toBe(401);
  expect(await runCount()).toBe(0);
  await stack.apply(teamOf(['other'], { name: 'other' }));
  await stack.api.send('PUT', '/v1/channels/chat', {
    ...definition,
    token: undefined,
    secret_token: undefined,
    team: undefined,
    agent: 'other',
  });
  await chat.say({ from: 'ann', text: 'hello' });
  expect((await hears('ann', 'Heard')).text).toBe('Heard hello');
});

test('with no channel, a bare request is a trial whose reply is logged, but not from a browser, a proxy or a public listener', async () => {
  const { api, logs } = await Stack.start(teamOf(['solo']), { solo: parrot });
  for (const headers of [
    { Origin: 'https://site.example' },
    { 'X-Forwarded-For': '192.0.2.1' },
    { 'Content-Type': 'text/plain' },
  ])
    expect((await hook(`${api.url}/webhooks/telegram`, TELEGRAM, headers)).status).toBe(401);
  await hook(`${api.url}/webhooks/telegram`, TELEGRAM);
  await hook(`${api.url}/webhooks/feishu`, FEISHU);
  await until('both are answered', () =>
    ['Heard Prepare a brief', 'Heard Draft the update'].every((reply) => logs.join().includes(reply)),
  );
});

test('run prints a preview and sends nothing; --deliver and channels deliver send to allow_from, and open no connection', async () => {
  const chat = await polling();
  atEnd(() => chat.stop());
  const team = teamOf(['solo'], {
    channels: [
      { ...chat.channel, enabled: true, token: 'env:BOT', allow_from: ['env:CHATS'] },
      { kind: 'cli' },
    ],
  });
  const terminal = new Terminal(
    { 'team.yaml': JSON.stringify(team) },
    { BOT: String(chat.channel.token), CHATS: `${chat.ids.ann}, ${chat.ids.group}` },
  );
  await terminal.serve();
  const run = ['run', '--team', 'team.yaml', '--task', 'Draft it'];
  const { stderr } = await terminal.run(run);
  expect([stderr, chat.seen]).toEqual([expect.stringContaining('Preview for team-telegram'), []]);
  await terminal.run([
    'channels',
    'deliver',
    '--team',
    'team.yaml',
    '--run',
    /--run (\S+)/.exec(stderr)?.[1] ?? '',
  ]);
  expect((await terminal.run(['channels', 'validate', '--team', 'team.yaml'])).stdout).toMatch(
    /ok .*@convoke_bot/,
  );
  expect((await terminal.run([...run, '--deliver'], { env: { CONVOKE_HOME: 'another' } })).exitCode).toBe(0);
  expect([chat.seen.map(({ where }) => where).sort(), chat.listeners()]).toEqual([
    ['ann', 'ann', 'group', 'group'],
    0,
  ]);
});

test('the chatbot example answers over Telegram, with both specialists at work', async () => {
  const chat = await polling();
  atEnd(() => chat.stop());
  const file = readFileSync(`${ROOT}examples/chatbot/team.yaml`, 'utf8').replace(
    'kind: telegram',
    `$&\n    base_url: ${String(chat.channel.base_url)}`,
  );
  const terminal = new Terminal({ 'team.yaml': file }, { TELEGRAM_BOT_TOKEN: String(chat.channel.token) });
  await terminal.serve(['--team', 'team.yaml', '--deliver']);
  const heard = (words: RegExp) =>
    until(String(words), () => words.exec(chat.seen.map(({ text }) => text).join('\n')));
  await chat.say({ from: 'ann', text: 'Hello' });
  await terminal.run(['channels', 'pair', (await heard(/pair (\w+)/))[1] ?? '']);
  await chat.say({ from: 'ann', text: "Compare Rust's async with goroutines, then write a server in each." });
  await heard(/2 of 2 tasks done[^]*researcher completed[^]*coder completed[^]*A script wrote this/);
  expect(chat.refusals).toEqual([]);
});
