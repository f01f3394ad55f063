// Against `oidc-provider` on loopback. No hosted issuer is tried.
import { generateKeyPairSync } from 'node:crypto';
import type { HumanView, SessionView, TurnedAway } from '@convoke/contracts';
import { until } from '@convoke/testing';
import { afterEach, expect, jest, test } from '@jest/globals';
import { forAllTests } from './support/clean-up';
import { Client } from './support/client';
import { CLIENT_SECRET, startIssuer } from './support/issuer';
import { echo, shell } from './support/plays';
import { openStream } from './support/socket';
import { FOR_LIVE_FEED, runner, Stack, teamOf } from './support/stack';

/** Where a proxy would serve the dashboard. Nothing is sent there. */
const PUBLIC = 'https://convoke.example.org';
const OPERATOR = { roles: ['operator'], teams: ['team'] };

let issuer: Awaited<ReturnType<typeof startIssuer>>;
let stack: Stack;
let api: Client;

forAllTests(async () => {
  issuer = await startIssuer();
  stack = await Stack.start(
    teamOf([runner('solo')], { policies: { approvers: ['ben', 'eve@example.org'] } }),
    { solo: [shell('env'), echo] },
    { env: { ...FOR_LIVE_FEED.env, ...issuer.env, LOG_LEVEL: 'debug' } },
  );
  api = stack.api;
  issuer.register(api.url, PUBLIC);
});
afterEach(() => void (issuer.intercept = undefined));

const finish = (answer: object, at = api) =>
  at.as(null).post<{ token: string }>('/sign-in/sso/finish', answer);
const me = (client: Client) => client.get<{ id: string; name: string }>('/v1/me');
const turnedAway = async (subject: string) =>
  (await api.get<{ turned_away: TurnedAway[] }>('/v1/sso')).turned_away.find(
    (each) => each.subject === subject,
  );

test('each sign-in reads the role and teams again, for open sessions too, and without a role all of it ends', async () => {
  const first = await issuer.signIn(api, 's-ana', { preferred_username: 'ana', ...OPERATOR });
  const { id } = await me(first);
  expect(await me(first)).toMatchObject({ name: 'ana', role: 'operator', reach: { teams: ['team'] } });
  const token = api.as((await api.post<{ token: string }>('/v1/humans/ana/token')).token);

  await issuer.signIn(api, 's-ana', { preferred_username: 'anna', roles: 'viewer' });
  expect(await me(first)).toEqual({ id, name: 'ana', role: 'viewer', reach: { teams: [], workers: [] } });
  await issuer.signIn(api, 's-ana', { roles: 'admin' });
  const stream = await openStream(first, '/v1/events');
  await expect(issuer.signIn(api, 's-ana', {})).rejects.toThrow(/403.*you have no access/);
  await until('her stream is closed', () => !stream.open);
  await expect(me(first)).rejects.toThrow('401');
  expect(await me(token)).toMatchObject({ role: 'viewer', reach: { teams: [] } });
});

test('someone unknown gets nothing and is no human, until an administrator links them to one', async () => {
  const { id } = await me(await api.human('olga', { role: 'operator' }));
  const claims = { name: 'Olga', email: 'olga@example.org' };
  await expect(issuer.signIn(api, 's-olga', claims)).rejects.toThrow('403');
  const { humans } = await api.get<{ humans: HumanView[] }>('/v1/humans');
  expect(humans.filter(({ sso }) => sso?.subject === 's-olga')).toEqual([]);
  expect(await turnedAway('s-olga')).toMatchObject({ ...claims, reason: 'no_role' });

  await api.send('PATCH', '/v1/humans/olga', { sso: { subject: 's-olga' } });
  const session = await issuer.signIn(api, 's-olga', { roles: 'admin' });
  expect(await me(session)).toMatchObject({ id, role: 'operator' });
  expect(await turnedAway('s-olga')).toBeUndefined();
  await expect(api.human('other', { sso: { subject: 's-olga' } })).rejects.toThrow('belongs to olga');
  await api.send('PATCH', '/v1/humans/olga', { sso: null });
  await expect(me(session)).rejects.toThrow('401');
});

test("a name or an address takes over no human, nor the administrator, nor an approver's place", async () => {
  for (const name of ['carl', 'carl@example.org']) await api.human(name, { role: 'admin' });
  const nameFor = async (subject: string, claims: object) => {
    const found = await me(await issuer.signIn(api, subject, { roles: 'viewer', ...claims }));
    expect(found).toMatchObject({ role: 'viewer' });
    return found.name;
  };
  expect(await nameFor('a', { preferred_username: 'Admin' })).toMatch(/^Admin-\w{4}$/);
  expect(await nameFor('b', { preferred_username: 'CARL' })).toMatch(/^CARL-\w{4}$/);
  expect(await nameFor('c', { email: 'carl@example.org', email_verified: true })).toMatch(/\.org-\w{4}$/);
  expect(await nameFor('d', { preferred_username: 'ben' })).toMatch(/^ben-\w{4}$/);
  expect(await nameFor('h', { preferred_username: 'ben', email: 'ben', email_verified: true })).toMatch(
    /^ben-/,
  );
  expect(await nameFor('e', { email: 'eve@example.org' })).toBe('e');
  expect(await nameFor('f', { email: 'eve@example.org', email_verified: true })).toBe('eve@example.org');
  expect(await nameFor('g', { preferred_username: 'admin:<b>x' })).toBe('admin-b-x');
});

test('revoking and removing hold whatever the claims say, until an administrator lifts them', async () => {
  const earlier = await issuer.signIn(api, 's-rita', { preferred_username: 'rita', ...OPERATOR });
  const { id } = await me(earlier);
  await api.send('DELETE', '/v1/humans/rita/token');
  await expect(issuer.signIn(api, 's-rita')).rejects.toThrow(/403.*revoked/);
  await api.post('/v1/humans/rita/restore');
  const later = await issuer.signIn(api, 's-rita');
  await expect(me(earlier)).rejects.toThrow('401');

  await api.send('DELETE', '/v1/humans/rita');
  await expect(issuer.signIn(api, 's-rita')).rejects.toThrow(/403.*removed/);
  await api.send('DELETE', `/v1/sso/turned-away/${(await turnedAway('s-rita'))?.id}`);
  expect((await me(await issuer.signIn(api, 's-rita'))).id).not.toBe(id);
  await expect(me(later)).rejects.toThrow('401');
});

test('an answer works once, for the attempt that asked and for 15 minutes, at any gateway and behind a proxy', async () => {
  const second = new Client((await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' })).url);
  issuer.accounts['s-paul'] = OPERATOR;
  const [own, other] = [await issuer.begin(api, 's-paul', PUBLIC), await issuer.begin(api, 's-paul')];
  const handedOn = await fetch(`${api.url}/sign-in/sso/callback?${own.query}`, { redirect: 'manual' });
  expect(handedOn.headers.get('Location')).toBe(`/#sso=${own.query}`);

  await expect(finish({ ...own, attempt: other.attempt })).rejects.toThrow('not begun in this browser');
  await expect(finish({ ...own, attempt: `9${own.attempt}` })).rejects.toThrow('not begun in this browser');
  const swapped = new URLSearchParams(other.query);
  swapped.set('code', new URLSearchParams((await issuer.begin(api, 's-paul')).query).get('code') ?? '');
  await expect(finish({ ...other, query: swapped.toString() })).rejects.toThrow('invalid_grant');

  const session = api.as((await finish(own, second)).token);
  const [listed] = (await session.get<{ sessions: [SessionView] }>('/v1/sessions')).sessions;
  expect([listed.method, Date.parse(listed.expires_at) - Date.parse(listed.created_at)]).toEqual([
    'sso',
    86_400_000,
  ]);
  await expect(finish(own)).rejects.toThrow('invalid_grant');
  await expect(finish(await issuer.begin(api, ''))).rejects.toThrow('did not sign you in: access_denied');
  await stack.stop('second');

  const clock = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 16 * 60_000);
  await expect(finish(other).finally(() => clock.mockRestore())).rejects.toThrow('over 15 minutes');
});

test('an ID token with another nonce, or one that the published key did not sign, is refused', async () => {
  issuer.accounts['s-nina'] = OPERATOR;
  const begun = await api.post<{ authorization_url: string; attempt: string }>('/sign-in/sso', {
    origin: api.url,
  });
  const query = await issuer.answer(begun.authorization_url.replace('nonce=', 'nonce=x'), 's-nina');
  await expect(finish({ attempt: begun.attempt, query })).rejects.toThrow(/401.*nonce/);

  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).publicKey.export({ format: 'jwk' });
  issuer.intercept = ({ url }, response) =>
    url === '/jwks' &&
    !!response
      .setHeader('Content-Type', 'application/json')
      .end(JSON.stringify({ keys: [{ ...key, kid: 'key' }] }));
  await expect(issuer.signIn(api, 's-nina')).rejects.toThrow(/401.*signature/);
});

test('an issuer that is down stops neither a gateway nor a token, and a failed userinfo takes no role away', async () => {
  const session = await issuer.signIn(api, 's-dora', OPERATOR);
  issuer.intercept = ({ url }, response) => url === '/me' && !!response.writeHead(500).end();
  await expect(issuer.signIn(api, 's-dora')).rejects.toThrow('userinfo failed');

  issuer.intercept = (_, response) => !!response.destroy();
  const second = new Client((await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' })).url);
  await expect(second.post('/sign-in/sso', { origin: PUBLIC })).rejects.toThrow(
    /503.*cannot be used: .*(closed|ECONNRESET)/,
  );
  expect(await me(second)).toMatchObject({ name: 'admin' });
  expect(await me(second.as(session.token))).toMatchObject({ role: 'operator' });
  issuer.intercept = undefined;
  await finish(await issuer.begin(second, 's-dora', PUBLIC), second);
  await stack.stop('second');
});

test("an issuer that takes the client's secret only in the body gets it there", async () => {
  issuer.intercept = ({ url, headers }, response) =>
    url === '/token' &&
    headers.authorization !== undefined &&
    !!response.writeHead(401, { 'Content-Type': 'application/json' }).end('{"error":"invalid_client"}');
  expect(await me(await issuer.signIn(api, 's-post', OPERATOR))).toMatchObject({ role: 'operator' });
});

test("the client's secret is in no sandbox, reply or log, though the issuer repeats it", async () => {
  issuer.intercept = ({ url }, response) =>
    url === '/token' &&
    !!response
      .writeHead(400, { 'Content-Type': 'application/json' })
      .end(JSON.stringify({ error: 'invalid_client', error_description: `Wrong: ${CLIENT_SECRET}` }));
  const refusal = await issuer.signIn(api, 's-post').catch(String);
  expect(refusal).toContain('must check CONVOKE_OIDC_CLIENT_ID');
  const { answer } = await api.finish();
  expect(answer).toContain('PATH=');
  expect(answer).not.toContain('CONVOKE_OIDC');

  await expect(
    stack.apply(teamOf([runner('solo')], { sandbox: { env: { COPY: 'env:CONVOKE_OIDC_CLIENT_SECRET' } } })),
  ).rejects.toThrow('for single sign-on alone');
  const shown = [refusal, await api.get('/v1/sso'), await api.get('/v1/audit'), stack.logs];
  expect(JSON.stringify(shown)).not.toContain(CLIENT_SECRET);
});
