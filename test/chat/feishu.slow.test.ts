import { channelSchema } from '@convoke/contracts';
import { fakeFeishu, feishuHook, serveOnLoopback, until } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { PLATFORMS, type Inbound, type InboundSink } from '@convoke/gateway';
import { atEnd } from '../support/clean-up';
import type { Stack } from '../support/stack';
import { keysOf } from '../support/stored';
import { outgoing } from './bare-platform';
import { chatting, parrot } from './chatting';
import { conformance } from './conformance';

describe('by long connection', () => conformance(() => fakeFeishu('connection')));

const MESSAGE = 'im.message.receive_v1';
const fromAnn = (message: object) => ({
  sender: { sender_id: { open_id: 'ou_ann' } },
  message: { chat_id: 'oc_ann', message_type: 'text', content: '{"text":"hello"}', ...message },
});
const envelope = (token: unknown, message = {}) => ({
  header: { event_type: MESSAGE, token },
  event: fromAnn(message),
});

/** What the passing of that much time does to the memory of operations. */
async function forgetWhatExpiresWithin({ bus }: Stack, ms: number): Promise<void> {
  const keys = (await keysOf(bus)).filter((key) => key.includes(':operation:'));
  expect(keys).not.toEqual([]);
  for (const key of keys) if ((await bus.redis.pttl(key)) <= ms) await bus.redis.del(key);
}

/** The platform alone, with a sink that only collects. */
async function alone(mode: 'connection' | 'webhook' = 'connection') {
  const chat = await fakeFeishu(mode);
  const stop = new AbortController();
  atEnd(async () => {
    stop.abort();
    await chat.stop();
    expect(chat.refusals).toEqual([]);
  });
  const openFeishu = await PLATFORMS.feishu();
  const open = (fields = {}) => openFeishu(channelSchema.parse({ name: 'chat', ...chat.channel, ...fields }));
  const taken: Inbound[] = [];
  const sink: InboundSink = {
    take: (inbound) => Promise.resolve(void taken.push(inbound)),
    moved: () => Promise.resolve(),
    listed: () => [],
    position: () => Promise.resolve(undefined),
    savePosition: () => Promise.resolve(),
    connected() {},
  };
  return { chat, open, platform: open(), sink, taken, signal: stop.signal };
}

describe('in particular', () => {
  test('a message that comes again after eight hours and a restart, by then as the root of a thread, starts nothing', async () => {
    const { chat, stack, hears, runCount } = await chatting(() => fakeFeishu('connection'), { solo: parrot });
    await chat.emit(MESSAGE, fromAnn({ message_id: 'om_once' }));
    await hears('ann', 'Heard hello');
    await forgetWhatExpiresWithin(stack, 8 * 3_600_000);
    await stack.restart('gateway');
    await chat.emit(MESSAGE, fromAnn({ message_id: 'om_once' }));
    await chat.emit(MESSAGE, fromAnn({ message_id: 'om_once', thread_id: 'omt_2' }));
    await chat.say({ from: 'ann', text: 'next' });
    await hears('ann', 'Heard next');
    expect([chat.seen.length, await runCount()]).toEqual([2, 2]);
  });

  test('an encrypted webhook answers the challenge, and gives 401 unless every secret is right', async () => {
    const { chat, hears, runCount } = await chatting(() => fakeFeishu('webhook'), { solo: parrot });
    const { verification_token: token, encrypt_key: key } = chat.channel as Record<string, string>;
    const post = (request: RequestInit) => fetch(`${chat.gateway}/webhooks/feishu`, request);
    const challenge = { type: 'url_verification', challenge: 'abc', token };
    expect(await (await post(feishuHook(challenge, key))).json()).toEqual({ challenge: 'abc' });

    const right = feishuHook(envelope(token), key);
    const wrong = [
      feishuHook({ ...challenge, token: 'wrong' }, key),
      feishuHook(challenge),
      feishuHook(envelope('wrong'), key),
      feishuHook(envelope(token), 'wrong'),
      feishuHook(envelope(token)),
      feishuHook(envelope(token), key, 1_000_000_000),
      { ...right, headers: {} },
      { ...right, body: `${right.body} ` },
      { ...right, body: 'no JSON' },
    ];
    for (const request of wrong) expect((await post(request)).status).toBe(401);
    expect((await post(right)).status).toBe(200);
    await hears('ann', 'Heard hello');
    expect(await runCount()).toBe(1);
  });

  test('without an encrypt key the token is still checked, and a message with no chat_type is direct', async () => {
    const { chat, open, sink, taken } = await alone('webhook');
    const platform = open({ encrypt_key: undefined });
    const post = (token: unknown) =>
      platform.webhook?.({ headers: {}, body: Buffer.from(JSON.stringify(envelope(token))) }, sink);
    for (const token of ['wrong', undefined])
      await expect(post(token)).rejects.toMatchObject({ kind: 'unauthenticated' });
    await post(chat.channel.verification_token);
    expect(taken).toMatchObject([{ direct: true, text: 'hello', place: { chat: 'oc_ann' } }]);
  });

  test('plain text goes as text to a chat id or an open id, and anything formatted as a card that pings nobody', async () => {
    const { chat, platform } = await alone();
    await platform.send({ chat: 'oc_group' }, { key: '1', markdown: 'See https://example.org & @_all' });
    await platform.send({ chat: 'ou_bob' }, { key: '2', markdown: 'Hello' });
    const markdown = '- ```\n  <at id=all></at>\n  ```\n\n\\![a](https://example.org) <b>';
    await platform.send({ chat: 'ou_ann' }, { key: '3', markdown });
    expect([...chat.types.values()]).toEqual(['text', 'text', 'interactive']);
    expect(chat.seen).toMatchObject([
      { where: 'group', pings: false },
      { where: 'bob', text: 'Hello' },
      {
        where: 'ann',
        pings: false,
        code: ['<\u2060at id=all></at>'],
        text: expect.stringContaining('!a <b>'),
      },
    ]);
  });

  test('a file that is sent twice under one key arrives once, under its name', async () => {
    const { chat, platform } = await alone();
    const file = { name: '报告.md', bytes: Buffer.from('Le rapport') };
    const send = () => platform.sendFile({ chat: 'oc_ann' }, outgoing('1', file));
    await send();
    await send();
    expect(chat.seen).toMatchObject([{ file }]);
  });

  test('the longest text that fits is taken with buttons', async () => {
    const { chat, platform } = await alone();
    let markdown = '';
    while (platform.fits(markdown + '"汉<'.repeat(50))) markdown += '"汉<'.repeat(50);
    const buttons = (['Approve', 'Reject'] as const).map((label) => ({ label, value: 'v'.repeat(64) }));
    await platform.send({ chat: 'oc_group', thread: 'om_root' }, { key: '1', markdown, buttons });
    expect(chat.seen).toMatchObject([{ text: markdown, buttons: ['Approve', 'Reject'] }]);
  });

  test('a text that has used up its edits goes on as a card', async () => {
    const { chat, platform } = await alone();
    let replaces: string | undefined;
    for (let n = 0; n < 25; n++)
      replaces = await platform.send({ chat: 'oc_ann' }, { key: `${n}`, markdown: `Step ${n}`, replaces });
    expect(chat.seen.map(({ text }) => text)).toEqual(['Step 20', 'Step 24']);
  });

  test('a press knows its thread and group, rich text is read, and a reply to the bot is addressed and not overtaken', async () => {
    const { chat, platform, sink, taken, signal } = await alone();
    const place = { chat: 'oc_group', thread: 'om_root' };
    await platform.send(place, {
      key: '1',
      markdown: 'May I?',
      buttons: [{ label: 'Approve', value: 'yes' }],
    });
    const card = await until('it is seen', () => chat.seen[0]);
    void platform.listen(sink, signal);
    await chat.press('ann', card, 'Approve');
    const group = { chat_id: 'oc_group', chat_type: 'group' };
    const line = [
      { tag: 'at', user_id: '@_user_1' },
      { tag: 'text', text: ' look' },
      { tag: 'img', image_key: 'img_1' },
    ];
    const rich = {
      message_id: 'om_b',
      message_type: 'post',
      content: JSON.stringify({ title: 'RunUpdates', content: [line] }),
      mentions: [{ key: '@_user_1', id: { open_id: 'ou_bob' }, name: 'Bob' }],
    };
    await Promise.all([
      chat.emit(MESSAGE, fromAnn({ ...group, message_id: 'om_a', parent_id: card.id, root_id: card.id })),
      chat.emit(MESSAGE, fromAnn({ ...group, ...rich })),
    ]);
    expect(taken).toMatchObject([
      { type: 'press', value: 'yes', place, direct: false },
      { key: 'om_a', addressed: true },
      { text: 'RunUpdates\n@Bob look', addressed: false, attachments: [{ name: 'img_1.jpg' }] },
    ]);
    expect(taken[1]?.place).toEqual({ chat: 'oc_group' });
  });

  test('an event that could not be stored is not acknowledged, and a lost connection is reported', async () => {
    const { chat, platform, sink, taken, signal } = await alone();
    let tries = 0;
    const take: InboundSink['take'] = (inbound) =>
      tries++ ? sink.take(inbound) : Promise.reject(new Error('away'));
    const listening = platform.listen({ ...sink, take }, signal);
    await chat.say({ from: 'ann', text: 'hello' });
    expect(taken).toMatchObject([{ text: 'hello' }]);
    chat.dropConnections();
    await expect(listening).rejects.toThrow('was closed');
  });

  test('a revoked token is replaced, and is never lent to a channel with another secret', async () => {
    const { chat, open, platform } = await alone();
    await platform.check();
    await expect(open({ app_secret: 'wrong' }).check()).rejects.toThrow('app secret invalid');
    chat.revokeToken();
    const send = () => platform.send({ chat: 'oc_ann' }, { key: '1', markdown: 'Hello' });
    await expect(send()).rejects.toMatchObject({ outcome: 'later' });
    await send();
    expect(chat.seen).toHaveLength(1);
  });

  test('a loopback base_url is reached without the proxy of the environment', async () => {
    const { chat, platform, sink, signal } = await alone();
    const proxy = await serveOnLoopback((_request, _body, response) => response.writeHead(502).end());
    const before = process.env;
    atEnd(async () => ((process.env = before), proxy.stop()));
    process.env = { ...before, http_proxy: proxy.url, HTTP_PROXY: proxy.url, no_proxy: '', NO_PROXY: '' };
    expect(await platform.check()).toBe('Convoke');
    await Promise.race([platform.listen(sink, signal), chat.say({ from: 'ann', text: 'hello' })]);
  });
});
