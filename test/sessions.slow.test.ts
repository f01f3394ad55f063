import { type HumanView, type SessionView, type TokenView } from '@convoke/contracts';
import { humanNamed } from '@convoke/domain/access';
import { until } from '@convoke/testing';
import { sha256 } from '@convoke/workspace';
import { expect, test } from '@jest/globals';
import { forAllTests } from './support/clean-up';
import { Client } from './support/client';
import { openStream } from './support/socket';
import { FOR_LIVE_FEED, Stack, teamOf } from './support/stack';

const FIREFOX = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0';
const DAY_MS = 86_400_000;

let stack: Stack;
let api: Client;
forAllTests(async () => {
  stack = await Stack.start(teamOf(['solo'], { policies: { approvers: ['Dana'] } }), {}, FOR_LIVE_FEED);
  api = stack.api;
});

async function open(code: string): Promise<Client> {
  const response = await api.as(null).fetch('POST', '/sign-in', { code }, { 'User-Agent': FIREFOX });
  if (!response.ok) throw new Error(await response.text());
  return api.as(((await response.json()) as { token: string }).token);
}
const sessionOf = async (client: Client) =>
  open((await client.post<{ code: string }>('/v1/sign-in-codes')).code);
const linkFor = async (name: string) =>
  (await api.post<{ code: string }>(`/v1/humans/${name}/sign-in-link`)).code;
const listed = async (client: Client, query = '') =>
  (await client.get<{ sessions: SessionView[] }>(`/v1/sessions${query}`)).sessions;
const statusOf = async (client: Client) => (await client.fetch('GET', '/v1/me')).status;

test('a session that the release opened works, is listed before it is used, and can be ended', async () => {
  const { redis, keys } = stack.bus;
  const token = (await api.human('early')).token as string;
  const stored = (secret: string, ms: number) =>
    redis.set(keys.records(`session-${sha256(secret)}`), sha256(token), 'PX', ms);
  await Promise.all([
    stored('cvs_used', 20 * DAY_MS),
    stored('cvs_idle', DAY_MS),
    stored('cvc_code', 600_000),
  ]);
  const sessions = await listed(api.as('cvs_used'));
  expect(sessions).toMatchObject([
    { human: 'early', method: null, current: true, last_seen_at: expect.any(String) },
    { current: false, last_seen_at: null },
  ]);
  await api.send('DELETE', `/v1/sessions/${sessions[1]?.id}`);
  expect([await statusOf(api.as('cvs_idle')), await statusOf(api.as('cvs_used'))]).toEqual([401, 200]);
});

test("everyone sees and ends their own sessions and nobody else's, and an ended one's stream closes", async () => {
  const [ann, bob] = [await api.human('ann', { role: 'viewer' }), await api.human('bob')];
  const [laptop, phone] = [await sessionOf(ann), await sessionOf(ann)];
  await sessionOf(bob);
  const second = (await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' })).url;
  const stream = await openStream(new Client(second, phone.token), '/v1/events');
  const own = await listed(laptop);
  expect(own.map(({ human, browser }) => `${human}: ${browser}`)).toEqual(
    Array(2).fill('ann: Firefox on Linux'),
  );
  const url = `/v1/sessions/${own.find(({ current }) => !current)?.id}`;

  await expect(listed(bob, '?all=true')).rejects.toThrow('403');
  await expect(bob.send('DELETE', url)).rejects.toThrow('403');
  expect(await statusOf(phone)).toBe(200);
  for (const _ of [1, 2]) await laptop.send('DELETE', url);
  await until('its stream is closed', () => !stream.open);
  expect(await Promise.all([phone, laptop, ann].map(statusOf))).toEqual([401, 200, 200]);
  expect((await listed(api, '?all=true')).map(({ human }) => human).sort()).toEqual(['ann', 'bob', 'early']);
});

test('a link signs in someone with no token, once; a later one replaces it, and revoking ends it for good', async () => {
  expect(await api.post('/v1/humans', { name: 'lena', token: false })).not.toHaveProperty('token');
  const [first, second] = [await linkFor('lena'), await linkFor('lena')];
  await expect(open(first)).rejects.toThrow('used up');
  const session = await open(second);
  expect(await listed(session)).toMatchObject([{ human: 'lena', method: 'link' }]);
  await expect(open(second)).rejects.toThrow('used up');

  const unused = await linkFor('lena');
  await api.send('DELETE', '/v1/humans/lena/token');
  await expect(linkFor('lena')).rejects.toThrow('is revoked');
  await api.post('/v1/humans/lena/restore');
  expect([await statusOf(session), await statusOf(await open(unused))]).toEqual([401, 401]);
});

test('a token and a pairing each end on their own', async () => {
  const tom = await api.human('tom', { identities: ['telegram:1', 'matrix:@tom:example.org'] });
  const [ofToken, ofLink] = [await sessionOf(tom), await open(await linkFor('tom'))];
  const stream = await openStream(tom, '/v1/events');
  const token = (await api.get<{ tokens: TokenView[] }>('/v1/tokens')).tokens.find(
    ({ human }) => human === 'tom',
  );
  expect(token).toMatchObject({ issued_at: expect.any(String), last_used_at: expect.any(String) });
  await api.send('DELETE', `/v1/tokens/${token?.id}`);
  await until('its stream is closed', () => !stream.open);
  expect(await Promise.all([tom, ofToken, ofLink].map(statusOf))).toEqual([401, 401, 200]);

  const next = api.as((await api.post<{ token: string }>('/v1/humans/tom/token')).token);
  await api.send('DELETE', `/v1/tokens/${token?.id}`);
  expect(await statusOf(next)).toBe(200);
  expect(
    await api.send('DELETE', `/v1/humans/tom/identities/${encodeURIComponent('matrix:@tom:example.org')}`),
  ).toMatchObject({ identities: ['telegram:1'], has_token: true, revoked: false });
});

test('a stale edit or removal of a person is refused, and what hangs on them is listed', async () => {
  const dana = await api.human('dana', { role: 'admin', identities: ['slack:U1'] });
  await dana.send('PUT', '/v1/schedules/nightly', { team: 'team', task: 'Work.', cron: '0 3 1 1 *' });
  await sessionOf(dana);
  const { dependents } = await api.get<{ dependents: { kind: string; name: string }[] }>(
    '/v1/humans/dana/dependents',
  );
  expect(dependents.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
    'token dana',
    'session Firefox on Linux',
    'pairing slack:U1',
    'schedule nightly',
    'team team',
  ]);

  const { etag } = await api.get<HumanView>('/v1/humans/dana');
  const write = async (method: string, body?: object) =>
    (await api.fetch(method, '/v1/humans/dana', body, { 'If-Match': etag })).status;
  await linkFor('dana');
  expect([
    await write('PATCH', { role: 'viewer' }),
    await write('PATCH', { role: 'admin' }),
    await write('DELETE'),
  ]).toEqual([200, 412, 412]);
  expect(await stack.bus.read.get(humanNamed('dana'))).toMatchObject({ role: 'viewer' });
});
