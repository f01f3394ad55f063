import { fakeDiscord, latch, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { barePlatform } from './bare-platform';
import { conformance } from './conformance';

conformance(fakeDiscord);

const bare = (fields = {}) => barePlatform(fakeDiscord, fields);

test('what is written while nobody listens is replayed in the same session, after a stop or a cut', async () => {
  const { chat, texts, listen } = await bare();
  await (await listen()).stop();
  const first = chat.say({ from: 'ann', text: 'one' });
  const { ended } = await listen();
  await first;
  chat.cut('keeping sessions');
  await ended;
  const second = chat.say({ from: 'ann', text: 'two' });
  await listen();
  await second;
  expect([texts(), chat.sessionsStarted()]).toEqual([['one', 'two'], 1]);
});

test('what could not be stored is replayed, and nothing overtakes it', async () => {
  const { chat, sink, texts, listen } = await bare();
  const { ended } = await listen({
    take: (inbound) =>
      inbound.type === 'message' && inbound.text === 'one'
        ? Promise.reject(new Error('The store is away'))
        : sink.take(inbound),
  });
  const said = Promise.all(['one', 'two'].map((text) => chat.say({ from: 'ann', text })));
  expect(await ended).toMatchObject({ message: 'The store is away' });
  await listen();
  await said;
  expect(texts()).toEqual(['one', 'two']);
});

test('being asked to resume is no fault', async () => {
  const { chat, texts, listen } = await bare();
  const { ended } = await listen();
  chat.cut('asking to resume');
  expect(await ended).toBeUndefined();
  const said = chat.say({ from: 'ann', text: 'one' });
  await listen();
  await said;
  expect([texts(), chat.sessionsStarted()]).toEqual([['one'], 1]);
});

test('what was written between two sessions is read from history, in known, listed and new chats, though the store fails midway', async () => {
  const { chat, sink, taken, texts, start, listen } = await bare();
  const { ended } = await listen();
  await chat.say({ from: 'ann', text: 'before' });
  chat.cut('ending sessions');
  await ended;
  const many = Array.from({ length: 120 }, (_, n) => `missed ${n}`);
  const said = Promise.all([
    ...many.map((text) => chat.say({ from: 'ann', text })),
    chat.say({ from: 'bob', text: 'first words' }),
    chat.say({ from: 'bob', in: 'thread', text: 'in a thread', mention: true }),
  ]);
  expect((await start().ended)?.message).toContain('Invalid session');
  const listed = () => [chat.ids.bob];
  expect((await start({ listed, take: () => Promise.reject(new Error('away')) }).ended)?.message).toBe(
    'away',
  );
  await listen({ ...sink, listed });
  await said;
  await chat.say({ from: 'ann', text: 'after' });
  expect([texts(), chat.sessionsStarted()]).toEqual([
    ['before', ...many, 'first words', 'in a thread', 'after'],
    2,
  ]);
  expect(taken.slice(-3, -1)).toMatchObject([{ direct: true }, { direct: false, parent: chat.ids.group }]);
});

test.each([
  ['while its last session stood', 0, 3_600_000],
  ['before it was added to the server', Date.now(), 60_000],
])('what the bot could not see %s is not answered from history', async (_, joinedAtMs, ageMs) => {
  const { chat, texts, start, listen } = await bare();
  chat.joinedAt = new Date(joinedAtMs);
  const { ended } = await listen();
  await chat.say({ from: 'ann', text: 'before' });
  chat.writeUnseen('unseen', new Date((joinedAtMs || Date.now()) - ageMs));
  chat.cut('ending sessions');
  await ended;
  const said = chat.say({ from: 'ann', in: 'group', text: 'missed', mention: true });
  await start().ended;
  await listen();
  await said;
  expect(texts()).toEqual(['before', 'missed']);
});

test('a session is not resumed once the channel needs the Message Content intent, and the lack of that is explained', async () => {
  const { chat, sink, listen } = await bare();
  const { stop } = await listen();
  await chat.say({ from: 'ann', text: 'one' });
  await stop();
  const { start } = await barePlatform(() => Promise.resolve({ ...chat, stop: async () => {} }), {
    require_mention: false,
  });
  const resumed = latch();
  const { ended } = start({ ...sink, connected: resumed.open });
  expect((await Promise.race([ended, resumed.opened]))?.message).toContain(
    'needs the Message Content intent',
  );
});

test("a forum's post comes with its title", async () => {
  const { chat, texts, listen } = await bare();
  await listen();
  await chat.post('How?');
  expect(texts()).toEqual(['How?\n(Title: A title)']);
});

test('a press is answered even while the store stalls', async () => {
  const { chat, platform, sink, taken, listen } = await bare();
  const stalled = latch();
  await listen({ take: (inbound) => stalled.opened.then(() => sink.take(inbound)) });
  const buttons = [{ label: 'Approve' as const, value: 'approve it' }];
  await platform.send({ chat: chat.ids.group }, { key: 'a', markdown: 'May I?', buttons });
  const pressed = chat.press('ann', await until('it is shown', () => chat.seen[0]), 'Approve');
  await until('it is answered', () => chat.unanswered() === 0);
  stalled.open();
  await pressed;
  expect(taken).toMatchObject([{ value: 'approve it', direct: false, sender: { id: chat.ids.ann } }]);
});

test("no session is started near the day's limit, past which Discord resets the token", async () => {
  const { chat, start } = await bare();
  chat.startsLeft = 1;
  expect((await start().ended)?.message).toContain('nearly used up');
  expect(chat.sessionsStarted()).toBe(0);
});

test("what is sent to a user's id arrives in their direct chat, and an unknown id is refused", async () => {
  const { chat, platform } = await bare();
  await platform.send({ chat: chat.ids.bob }, { key: 'a', markdown: 'Hello' });
  expect(chat.seen).toMatchObject([{ where: 'bob', text: 'Hello' }]);
  await expect(platform.send({ chat: '404' }, { key: 'b', markdown: 'Hello' })).rejects.toMatchObject({
    outcome: 'refused',
    message: 'Unknown Channel',
  });
});

test('backticks in a code block do not end it', async () => {
  const { chat, platform } = await bare();
  await platform.send({ chat: chat.ids.group }, { key: 'a', markdown: '`````\na\n````\nb\n`````' });
  expect(chat.seen[0]?.code.map((code) => code.replaceAll('\u200b', ''))).toEqual(['a\n````\nb']);
});
