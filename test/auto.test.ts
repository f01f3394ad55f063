// The models play scripts, so this proves the runtime and not the answers.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROFILES, type ChatView, type RunView } from '@convoke/contracts';
import { estimateTokens } from '@convoke/models';
import { teamOfProfile } from '@convoke/teams';
import { fakeTelegram, hang, until, type Asked, type FakeChat, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { TOKEN } from './support/client';
import { Terminal } from './support/command';
import { delegate } from './support/plays';
import { Stack, teamOf } from './support/stack';

const SMALL_CONTEXT = 4000;

const membersIn = ({ all }: Asked) =>
  [...all.matchAll(/^- (\w+) \(.*commands.*\):/gm)].map(([, name]) => name as string);
/** Answers with whom it could have asked. */
const rollCall = (asked: Asked) => `With ${membersIn(asked).join(', ')}.`;
const terminalOn = (stack: Stack, env = {}) =>
  new Terminal({}, { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN, ...env });

async function telegram() {
  const chat = await fakeTelegram('polling');
  atEnd(async () => {
    await chat.stop();
    expect(chat.refusals).toEqual([]);
  });
  const env = {
    TELEGRAM_BOT_TOKEN: String(chat.channel.token),
    TELEGRAM_BASE_URL: String(chat.channel.base_url),
    TELEGRAM_CHAT_ID: `${chat.ids.ann},${chat.ids.bob}`,
  };
  return { chat, env };
}

/** Says something, and returns the bot's next message that holds these words. */
async function exchange(chat: FakeChat, text: string, words: string, from: 'ann' | 'bob' = 'ann') {
  const before = chat.seen.length;
  await chat.say({ from, text });
  return (
    await until(`"${words}" answers "${text}"`, () =>
      chat.seen.slice(before).find((each) => each.text.includes(words)),
    )
  ).text;
}

test('every role of every profile works in a 4,000-token context, and its prompt and tools take at most half of it', async () => {
  const members = PROFILES.flatMap((profile) => teamOfProfile(profile).agents.map(({ name }) => name));
  const script: Script = {
    ...Object.fromEntries(members.map((name) => [name, ['Done.']])),
    lead: [(asked) => membersIn(asked).map((name) => delegate(name)), 'All done.'],
  };
  const { api, model } = await Stack.start([], script, { contextWindow: SMALL_CONTEXT });
  for (const profile of PROFILES) {
    const run = await api.finish('Do the job.', { team: 'auto', profile });
    expect([run.status, run.tasks.length]).toEqual(['completed', teamOfProfile(profile).agents.length - 1]);
  }
  const sizes = model.requests.map(({ body }) =>
    estimateTokens({
      system: `${body.messages[0]?.content}${JSON.stringify(body.tools)}`,
      messages: [],
      tools: [],
    }),
  );
  expect(Math.max(...sizes)).toBeLessThanOrEqual(SMALL_CONTEXT / 2);
});

test('the built-in team is within a reach like any other, has the only profiles, and yields to a team of its name', async () => {
  const stack = await Stack.start(teamOf(['solo']), { lead: rollCall, solo: ['Alone.'] });
  const post = async (request: object, api = stack.api) =>
    (await api.fetch('POST', '/v1/runs', { task: 'Fix it', ...request })).status;
  const outsider = await stack.api.human('ann', { reach: { teams: ['team'] } });
  const insider = await stack.api.human('bob', { reach: { teams: ['auto'] } });
  expect(await post({ team: 'auto' }, outsider)).toBe(403);
  expect((await insider.finish('Fix it', { team: 'Auto' })).answer).toBe('With planner, coder, reviewer.');
  expect([
    await post({ team: 'team', profile: 'content' }),
    await post({ team: 'auto', profile: 'poetry' }),
  ]).toEqual([400, 400]);
  await stack.apply(teamOf(['solo'], { name: 'auto' }));
  expect((await stack.api.finish('Fix it', { team: 'auto' })).answer).toBe('Alone.');
});

test('auto picks a profile, remembers across profiles, saves a team that runs, and delivers only when told to', async () => {
  const { chat, env } = await telegram();
  const stack = await Stack.start([], { lead: rollCall }, { env });
  const terminal = terminalOn(stack, env);
  const first = await terminal.run(['auto', '--task', 'Compare two databases', '--save', 'saved/team.yaml']);
  expect([first.exitCode, first.stdout]).toEqual([0, 'With planner, researcher, reviewer.']);
  expect(first.stderr).toMatch(/Profile: research[^]*Preview for auto-telegram/);
  expect(chat.seen).toEqual([]);
  expect(readFileSync(join(terminal.folder, 'saved/team.yaml'), 'utf8')).toContain('env:TELEGRAM_BOT_TOKEN');

  const args = ['auto', '-task', 'Compare again', '-profile', 'Content'];
  expect((await terminal.run([...args, '--save', 'saved/team.yaml'])).stderr).toContain('Add --force');
  expect((await terminal.run([...args, '--deliver=true'])).exitCode).toBe(0);
  expect(chat.seen.map(({ text }) => text)).toEqual(Array(2).fill('With planner, writer, editor.'));
  expect(stack.model.requests.at(-1)?.all).toContain('Asked: Compare two databases');

  expect(await terminal.json('run', '--team', 'saved/team.yaml', '--task', 'Fix it')).toMatchObject({
    answer: first.stdout,
  });
  expect(await terminal.json('memory', 'show', '--team', 'auto', '--limit', '2')).toMatchObject([
    { task: 'Compare again' },
    { task: 'Fix it' },
  ]);
  await terminal.run(['auto', '--task', 'Apart', '--name', 'other']);
  expect(await terminal.json('memory', 'show', '--path', '.agentteam/memory/other.json')).toMatchObject([
    { task: 'Apart' },
  ]);
});

test('a bot from the environment picks a team for each message, keeps the conversation, and /profile holds for one chat', async () => {
  const { chat, env } = await telegram();
  const stack = await Stack.start([], { lead: rollCall }, { env: { ...env, CONVOKE_PROFILE: 'auto' } });
  expect(await exchange(chat, 'We have an outage', 'With')).toContain('investigator');
  expect(chat.seen[0]?.text).toBe('The incident team takes this.');
  expect(await exchange(chat, 'Draft a post about it', 'With')).toContain('writer');
  expect(stack.model.requests.at(-1)?.body.messages[1]?.content).toContain('We have an outage');
  expect(await exchange(chat, '/memory', 'outage')).toContain('Draft a post');

  await exchange(chat, '/profile poetry', "no such profile. This chat's profile is auto");
  await exchange(chat, '/Profile Research', 'the research team');
  expect(await exchange(chat, 'Fix the bug', 'With')).toContain('researcher');
  expect(await exchange(chat, 'Fix the bug', 'With', 'bob')).toContain('coder');
  expect(await exchange(chat, '/profile software Draft\na post', 'With')).toContain('coder');
  expect(stack.model.requests.at(-1)?.news).toContain('Draft\na post');
  await exchange(chat, '/profile auto', 'each request decides');
  expect(await exchange(chat, 'Hello', 'With')).toContain('helper');
});

test('a message steers the live run whatever profile its words suggest; sessions shows the chat, and resets it', async () => {
  const { chat, env } = await telegram();
  const lead = (asked: Asked) => (asked.all.includes('slowly') ? hang : rollCall(asked));
  const stack = await Stack.start([], { lead }, { env: { ...env, CONVOKE_PROFILE: 'auto' } });
  await exchange(chat, 'Hello', 'With', 'bob');
  await exchange(chat, 'Fix it slowly', 'software team');
  await chat.say({ from: 'ann', text: 'It is an outage' });
  await exchange(chat, '/profile content', 'the content team');
  const { runs } = await stack.api.get<{ runs: RunView[] }>('/v1/runs');
  expect(runs.map(({ status }) => status)).toEqual(['running', 'completed']);

  const terminal = terminalOn(stack);
  const listed = await terminal.json<ChatView[]>('sessions', 'list', '--channel', 'Telegram');
  expect(listed.map(({ target, profile }) => [target, profile])).toEqual([
    [chat.ids.ann, 'content'],
    [chat.ids.bob, null],
  ]);
  expect(await terminal.json('sessions', 'list', '--channel', 'feishu')).toEqual([]);
  const ann = ['--channel', 'telegram', '--target', chat.ids.ann];
  expect((await terminal.run(['sessions', 'show', ...ann])).stdout).toMatch(
    /profile content[^]*running[^]*Fix it slowly/,
  );
  expect((await terminal.run(['sessions', 'reset', '--channel', 'telegram', '--target', '0'])).exitCode).toBe(
    2,
  );
  expect((await (await stack.api.human('eve')).fetch('GET', '/v1/chats')).status).toBe(403);

  await terminal.run(['sessions', 'reset', ...ann]);
  expect((await stack.api.ended(runs[0]?.id ?? '')).status).toBe('cancelled');
  expect(await exchange(chat, 'Hello again', 'With')).toContain('helper');
});

test("the environment's bot opens only where the built-in team is on offer, and gives way to another channel of its kind", async () => {
  const { chat, env } = await telegram();
  const stack = await Stack.start(teamOf(['solo']), {}, { env });
  const names = async () =>
    (await stack.api.get<{ channels: { name: string }[] }>('/v1/channels')).channels.map(({ name }) => name);
  expect(await names()).toEqual([]);
  stack.env.CONVOKE_PROFILE = 'auto';
  await stack.restart('gateway');
  expect(await names()).toEqual(['auto-telegram']);

  await stack.api.send('PUT', '/v1/channels/own', {
    ...chat.channel,
    team: 'team',
    allow_from: [chat.ids.ann],
  });
  expect(await names()).toEqual(['own']);
  await until('only it is connected', async () =>
    JSON.stringify(await stack.api.get('/v1/channels')).includes('"connected"'),
  );
  await exchange(chat, '/profile content', 'a team of its own');
});
