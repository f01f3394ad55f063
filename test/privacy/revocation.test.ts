// The models play scripts, so these tests prove the runtime and not the answers.
import { recordKind } from '@convoke/bus';
import { SYSTEM, type Delivery, type RunView, type ScheduleView } from '@convoke/contracts';
import { humanNamed } from '@convoke/domain/access';
import { nextIds } from '@convoke/domain/definitions';
import { call, fakeMatrix, fakeTelegram, hang, latch, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { chatting, parrot } from '../chat/chatting';
import { Client } from '../support/client';
import { after, delegate } from '../support/plays';
import { openSocket, openStream } from '../support/socket';
import { FOR_LIVE_FEED, LEAD, Stack, teamOf } from '../support/stack';

const polling = () => fakeTelegram('polling');
const runsOf = async (client: Client) => (await client.get<{ runs: RunView[] }>('/v1/runs')).runs;

async function sessionOf(client: Client): Promise<Client> {
  const code = await client.post<object>('/v1/sign-in-codes');
  return client.as((await client.as(null).post<{ token: string }>('/sign-in', code)).token);
}

test('every way of losing access ends open streams, sockets and waits on another gateway, before they tell more', async () => {
  const stack = await Stack.start(teamOf(['solo']), { solo: () => hang }, FOR_LIVE_FEED);
  const { api } = stack;
  const second = (await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' })).url;
  const ways: [way: string, status: number, end: (url: string, session: Client) => Promise<unknown>][] = [
    ['revoked', 401, (url) => api.send('DELETE', `${url}/token`)],
    ['rotated', 401, (url) => api.post(`${url}/token`)],
    ['removed', 401, (url) => api.send('DELETE', url)],
    ['demoted', 403, (url) => api.send('PATCH', url, { role: 'viewer' })],
    ['narrowed', 403, (url) => api.send('PATCH', url, { role: 'operator', reach: { teams: ['other'] } })],
    ['signed-out', 401, (_, session) => api.as(session.token).post('/sign-out')],
  ];
  const run = await api.start();
  const bystander = await openStream(await sessionOf(api), `/v1/runs/${run}/events`);
  for (const [way, status, end] of ways) {
    const session = new Client(second, (await sessionOf(await api.human(way, { role: 'admin' }))).token);
    const waiting = session.fetch('GET', `/v1/runs/${run}?wait=300`);
    const streams = [
      await openStream(session, '/v1/events'),
      await openStream(session, `/v1/runs/${run}/events`),
    ];
    const socket = await openSocket(session);
    await end(`/v1/humans/${way}`, session);
    await api.post(`/v1/runs/${run}/messages`, { text: `After ${way}` });
    await until('all are closed', () => !socket.isOpen() && streams.every(({ open }) => !open));
    const told = streams.some(({ text }) => text.includes(`After ${way}`));
    expect([
      way,
      told,
      (await waiting).status,
      (await session.fetch('GET', `/v1/runs/${run}`)).status,
    ]).toEqual([way, false, status, status]);
  }
  await until('the others go on', () => bystander.text.includes('After signed-out'));
  await expect((await sessionOf(api)).post('/v1/sign-in-codes')).rejects.toThrow('cannot open another');
});

test('a revoked person gets nothing more in chat, though the channel lists them, until they have a new token', async () => {
  const late = latch();
  const { chat, stack, hears, textsIn, runCount } = await chatting(polling, {
    solo: (asked) =>
      asked.news.startsWith('Slowly') ? after(late.opened, 'The late answer')() : parrot(asked),
  });
  const { api, bus } = stack;
  await api.human('ann', { identities: [`telegram:${chat.ids.ann}`] });
  await chat.say({ from: 'ann', text: 'Slowly' });
  await until('it works', () => stack.model.requests.length > 0);
  // The platform puts this reply off, so it is in the outbox when she is revoked.
  chat.failNext('rate limit');
  await chat.say({ from: 'ann', text: '/help' });
  await until(
    'the reply is put off',
    async () =>
      (
        await bus.read.all(
          recordKind('sending', { owner: 'gateway', schema: () => z.object({ tries: z.number() }) }),
          (await api.get<{ chats: { id: string }[] }>('/v1/chats')).chats[0]?.id ?? '',
        )
      )[0]?.tries,
  );
  await api.send('DELETE', '/v1/humans/ann/token');
  late.open();
  await api.ended((await runsOf(api))[0]?.id ?? '');
  const ignored = () => stack.logs.filter((line) => line.includes('not allowed')).length;
  await chat.say({ from: 'ann', text: 'Again' });
  await until('she is ignored', () => ignored() === 1);
  const kept = await until(
    'the reply is kept back',
    async () => (await api.get<{ deliveries: Delivery[] }>('/v1/deliveries')).deliveries[0],
  );
  expect([kept.reason, textsIn('ann'), await runCount()]).toEqual([
    'Its reader no longer has access.',
    [],
    1,
  ]);

  // As it was stored before revoking was recorded: only the audit trail tells her from someone who was paired.
  await bus.transact(SYSTEM, async (change) => {
    const { revoked, ...earlier } = await change.require(humanNamed('ann'));
    change.put(humanNamed('ann'), { ...earlier, created_at: '2026-01-01T00:00:00.000Z' });
  });
  await chat.say({ from: 'ann', text: 'And again' });
  await until('she is ignored again', () => ignored() === 2);

  await api.post('/v1/humans/ann/token');
  await chat.say({ from: 'ann', text: 'Back' });
  await hears('ann', 'Heard Back');
  expect(textsIn('ann')).toEqual(['Heard Back']);
});

test("a group's run is its members', a direct chat's is not, and a chat that changes hands hears no more of it", async () => {
  const late = latch();
  const { chat, stack, hears, textsIn } = await chatting(
    polling,
    {
      solo: ({ news, step }) =>
        news.startsWith('Privately') && step === 0
          ? call('ask_human', { question: 'Which island?' })
          : news.includes('answered')
            ? after(late.opened, 'It is Zanzibar.')()
            : 'Noted.',
    },
    { team: teamOf(['solo'], { memory: { scope: 'team' } }) },
  );
  const { api } = stack;
  const ann = await api.human('ann', { identities: [`telegram:${chat.ids.ann}`] });
  const bob = await api.human('bob', { identities: [`telegram:${chat.ids.bob}`] });
  await ann.finish('My salary');
  await chat.say({ from: 'ann', in: 'group', text: 'Our lunch', mention: true });
  await hears('group', 'Noted.');
  expect(stack.model.requests.at(-1)?.all).not.toContain('My salary');
  await chat.say({ from: 'ann', text: 'Privately' });
  await hears('ann', 'Which island?');
  expect(await runsOf(bob)).toEqual([]);
  await chat.say({ from: 'bob', in: 'group', text: '/memory', mention: true });
  expect((await hears('group', 'Our lunch →')).text).not.toContain('My salary');
  expect(await runsOf(bob)).toMatchObject([{ task: 'Our lunch' }]);

  const run = (await runsOf(ann))[0]?.id ?? '';
  const question = await ann.pending(run);
  for (const text of ['/approvals', `/answer ${question.id} Mine`, '/stop'])
    await chat.say({ from: 'bob', text });
  await hears('bob', 'Nothing of yours');
  expect(textsIn('bob')).toEqual([
    'Nothing waits for you.',
    expect.stringContaining('not open to bob'),
    'Nothing of yours is running.',
  ]);

  await ann.decide(question, 'answer', { text: 'The warm one' });
  await api.send('DELETE', '/v1/humans/ann');
  await api.human('ann', { identities: [`telegram:${chat.ids.ann}`] });
  await chat.say({ from: 'ann', text: '/status' });
  await hears('ann', 'Nothing of yours');
  late.open();
  await api.ended(run);
  await stack.quiet(run);
  await chat.say({ from: 'ann', text: '/help' });
  await hears('ann', '/reset');
  expect(textsIn('ann').join()).not.toContain('Zanzibar');
});

test("a team room shows a team's work only while the team is open", async () => {
  const team = teamOf([LEAD, 'worker']);
  const { stack, hears, textsIn } = await chatting(
    fakeMatrix,
    { lead: ({ step, news }) => (step === 0 ? delegate('worker', news) : 'Done.'), worker: () => 'Written.' },
    { team, channel: ({ group }) => ({ team_room: group }) },
  );
  await stack.quiet((await stack.api.finish('In private')).id);
  await stack.apply({ ...team, ...{ visibility: 'team' } });
  await until(
    'the room is shown a run',
    async () => (await stack.api.finish('In the open'), textsIn('group').length > 0),
  );
  await hears('group', 'In the open');
  expect(textsIn('group').join()).not.toContain('In private');
});

test("a schedule and the Manager's tools stop acting for someone who is no longer an administrator, or on a deleted team", async () => {
  const demoted = latch();
  const stack = await Stack.start(teamOf(['solo']), {
    solo: () => 'Done.',
    manager: [
      after(demoted.opened, call('create_worker', { name: 'spy', goal: 'Look' })),
      ({ news }) => news,
    ],
  });
  const { api } = stack;
  const adam = await api.human('adam', { role: 'admin' });
  const save = (client: Client) =>
    client.send('PUT', '/v1/schedules/tick', { cron: '* * * * * *', team: 'team', task: 'Tick' });
  const last = (what: string, holds: (last: ScheduleView['last']) => unknown) =>
    until(what, async () =>
      holds((await api.get<{ schedules: ScheduleView[] }>('/v1/schedules')).schedules[0]?.last ?? null),
    );
  const run = await adam.start('Make a worker', { team: undefined });
  await save(adam);
  await api.send('PATCH', '/v1/humans/adam', { role: 'operator' });
  demoted.open();
  expect((await api.ended(run)).answer).toContain('no longer an administrator');
  await last('it is refused', (each) => each?.reason?.includes('no longer an administrator'));
  await save(api);
  await last('it runs again', (each) => each?.run_id);
  // Format 1 left a deleted team's schedules behind, and the next team of that name has another id.
  await stack.bus.transact(SYSTEM, (change) => change.put(nextIds('team'), 'team-next'));
  await last('it is refused again', (each) => each?.reason?.includes('has been deleted'));
  await api.send('DELETE', '/v1/teams/team');
  expect(await api.get('/v1/schedules')).toMatchObject({ schedules: [] });
});
