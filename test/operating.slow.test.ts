// Spend, health and the audit trail through the API. The models play scripts.
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  SPEND_DIMENSIONS,
  totalCost,
  type AuditEntryView,
  type HealthReport,
  type SpendReport,
  type TokenView,
  type UsageRow,
} from '@convoke/contracts';
import { replicaSightings } from '@convoke/domain/health';
import {
  call,
  fakeTelegram,
  httpError,
  startOwnRedis,
  tempFolder,
  tempRepository,
  until,
} from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { chatting } from './chat/chatting';
import { atEnd } from './support/clean-up';
import { TOKEN, type Client } from './support/client';
import { Terminal } from './support/command';
import { delegate, wait } from './support/plays';
import { installVersion } from './support/skill-packages';
import { LEAD, Stack, teamOf } from './support/stack';

const address = { base_url: 'env:VLLM_BASE_URL' };
const models = {
  default_model: 'paid/large',
  providers: { own: address, paid: { ...address, price: { input: 10, output: 30 } } },
};
const spend = (api: Client, by: string) => api.get<SpendReport>(`/v1/spend?by=${by}`);
const names = async (api: Client, by: 'team' | 'agent' | 'model' | 'person') =>
  (await spend(api, by)).rows.map((row) => row[by]);

test('every grouping adds up to what the runs spent and the release stored, and people see only their part', async () => {
  const budget = { daily: { max_tokens: 1_000_000 } };
  const { api, bus } = await Stack.start(
    [
      teamOf([LEAD, { name: 'worker', model: 'paid/down', fallback_models: ['own/small'] }], {
        models,
        budget,
      }),
      teamOf([{ name: 'worker' }], { name: 'open', visibility: 'team', models, budget }),
    ],
    {
      lead: [delegate('worker'), 'Done.'],
      worker: ({ body }) => (body.model === 'down' ? httpError(503, { message: 'Down.' }) : 'Counted.'),
    },
  );
  const [ann, bob] = [await api.human('ann'), await api.human('bob', { reach: { teams: ['team'] } })];
  const runs = [await ann.finish(), await api.finish(), await api.finish('Count', { team: 'open' })];
  const today = new Date().toISOString().slice(0, 10);
  const share = bus.keys.share(`usage-${today}`, 0);
  await bus.redis.hincrby(
    bus.keys.counters(share),
    JSON.stringify(['input_tokens', 'team', 'lead', false]),
    500,
  );

  const { total, caps } = await spend(api, 'day');
  const usages = runs.map(({ usage }) => usage);
  expect(total.input_tokens).toBe(usages.reduce((sum, usage) => sum + usage.input_tokens, 500));
  expect(total).toMatchObject({
    runs: 3,
    unpriced_calls: 2,
    cost_usd: expect.closeTo(totalCost(usages).cost_usd ?? 0, 9),
  });
  for (const by of [...SPEND_DIMENSIONS, SPEND_DIMENSIONS.join()]) {
    const { rows } = await spend(api, by);
    expect(rows.reduce((sum, row) => sum + row.input_tokens + row.output_tokens, 0)).toBe(
      total.input_tokens + total.output_tokens,
    );
    expect(totalCost(rows)).toEqual({ unpriced_calls: 2, cost_usd: expect.closeTo(total.cost_usd ?? 0, 9) });
  }
  expect(await names(api, 'model')).toEqual(['own/small', 'paid/large', null]);
  expect((await spend(api, 'agent')).rows.map(({ team, agent }) => `${team} ${agent}`)).toEqual([
    'open worker',
    'team lead',
    'team worker',
    'team null',
  ]);
  const { input_tokens = 0, output_tokens = 0 } = usages[2] ?? {};
  expect(caps[0]).toEqual({
    team: 'open',
    period: 'daily',
    cap: 'max_tokens',
    limit: 1_000_000,
    used: input_tokens + output_tokens,
  });
  const { usage } = await api.get<{ usage: UsageRow[] }>('/v1/usage');
  expect(usage).toEqual((await spend(api, 'day,team')).rows);

  const hers = await spend(ann, 'team,person');
  expect(hers.rows.map(({ team, person }) => `${team} ${person}`)).toEqual(['open admin', 'team ann']);
  expect(hers.caps.map(({ team }) => team)).toEqual(['open']);
  expect(await spend(bob, 'person')).toMatchObject({
    rows: [],
    caps: [],
    total: { runs: 0, input_tokens: 0 },
  });
  expect((await (await bob.fetch('GET', '/v1/spend.csv')).text()).trim().split('\n')).toHaveLength(1);

  await api.send('DELETE', '/v1/humans/ann');
  await (await api.human('ann')).finish('Count', { team: 'open' });
  expect((await names(api, 'person')).sort()).toEqual(['admin', 'ann', 'ann (removed)', null]);
  const file = await api.fetch('GET', '/v1/spend.csv?by=model');
  expect(file.headers.get('content-type')).toBe('text/csv; charset=utf-8');
  expect(await file.text()).toMatch(
    /^own\/small,\d+,\d+,0,\d+,unknown,2\r\n.*\r\nnot recorded,500,0,0,0,0,0\r\n/m,
  );
  for (const query of ['by=colour', 'from=2026-02-30', 'from=2026-03-02&to=2026-03-01', 'from=2020-01-01'])
    expect([query, (await api.fetch('GET', `/v1/spend?${query}`)).status]).toEqual([query, 400]);
});

test('teammates count under one name, so totals do not grow with the runs', async () => {
  const repository = { path: (await tempRepository({ 'a.txt': 'a' })).folder };
  const { api } = await Stack.start(teamOf([LEAD], { models, repository, teammates: {} }), {
    lead: [
      ({ task }) => call('spawn_teammate', { name: task.includes('One') ? 'one' : 'two', prompt: 'Work' }),
      wait,
      'Done.',
      'Done.',
    ],
    one: ['Did it.'],
    two: ['Did it.'],
  });
  await api.finish('One');
  await api.finish('Two');
  expect(await names(api, 'agent')).toEqual(['(teammates)', 'lead']);
});

const health = (api: Client) => api.get<HealthReport>('/v1/health');
const found = (api: Client, kind: string, state: string) =>
  until(`a ${kind} is ${state}`, async () =>
    (await health(api)).checks.find((check) => check.kind === kind && check.state === state),
  );

test('health names a stopped replica until another starts or it is dismissed, and a queue that nobody works', async () => {
  const stack = await Stack.start(teamOf(['solo']), { solo: ['Done.'] });
  const { api } = stack;
  await found(api, 'sandbox', 'ok');
  expect((await health(api)).state).toBe('ok');

  await stack.stop('manager');
  const run = await api.start();
  expect(await found(api, 'replica', 'stopped')).toMatchObject({ name: expect.stringMatching(/^manager-/) });
  expect(await found(api, 'service', 'failing')).toMatchObject({ name: 'manager' });
  expect(await found(api, 'queue', 'failing')).toMatchObject({ name: 'Queue of manager' });
  await stack.add('manager');
  await api.ended(run);
  expect((await health(api)).state).toBe('ok');

  await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' });
  await stack.stop('second');
  const { id } = await found(api, 'replica', 'stopped');
  expect((await health(api)).state).toBe('warning');
  expect(JSON.stringify(await health(await api.human('vera', { role: 'viewer' })))).not.toContain('Process');
  for (const _ of ['once', 'again']) await api.send('DELETE', `/v1/health/${id}`);
  expect((await health(api)).state).toBe('ok');

  // As a replica leaves it that is killed: its last report only grows older.
  const report = { service: 'approval', host: 'elsewhere', pid: 1, sinceMs: 0, url: '' };
  await stack.bus.redis.hset(
    `${stack.bus.keys.prefix}:{health}:replicas`,
    'dead',
    `${await stack.bus.read.clock()} ${JSON.stringify(report)}`,
  );
  expect(await found(api, 'replica', 'failing')).toMatchObject({ name: 'approval-dead' });
  await stack.add('approval', 'successor');
  expect((await found(api, 'replica', 'warning')).detail).toContain('in place of one that crashed');
});

test('health warns of a queue whose oldest work is over a minute old, and forgets the provider of a deleted team', async () => {
  const stack = await Stack.start(teamOf(['solo']), { solo: () => httpError(401, { message: 'No.' }) });
  const { api, bus } = stack;
  const run = await api.start();
  await found(api, 'provider', 'failing');
  await api.post(`/v1/runs/${run}/cancel`, {});
  await api.ended(run);
  await api.send('DELETE', '/v1/teams/team');
  expect((await health(api)).checks.filter(({ kind }) => kind === 'provider')).toEqual([]);

  // A replica whose heart beats, and which takes nothing from its queue.
  await stack.stop('approval');
  const replica = { service: 'approval', host: 'elsewhere', pid: 1, sinceMs: 0, url: '' } as const;
  await replicaSightings(bus).note('stuck', replica);
  const queueAfter = async (waitedMs: number) => {
    await bus.redis.zadd(bus.keys.due(0, 'approval'), (await bus.read.clock()) - waitedMs, 'timer');
    return (await health(api)).checks.find(({ name }) => name === 'Queue of approval');
  };
  expect(await queueAfter(1000)).toMatchObject({ state: 'ok' });
  expect(await queueAfter(61_000)).toMatchObject({
    state: 'warning',
    detail: expect.stringContaining('It does not move, or too slowly.'),
  });
  await bus.redis.zrem(bus.keys.due(0, 'approval'), 'timer');
});

test('health tells of a refused key, a missing sandbox, a broken file store and a frozen Redis', async () => {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  let isRefused = true;
  const stack = await Stack.start(
    teamOf(['solo']),
    { solo: () => (isRefused ? httpError(401, { message: 'Incorrect API key provided.' }) : 'Done.') },
    { env: { REDIS_URL: redis.url }, isolated: false },
  );
  const { api } = stack;
  const run = await api.start();
  expect(await found(api, 'provider', 'failing')).toMatchObject({
    name: 'vllm, for team',
    detail: expect.stringContaining('its key'),
  });
  expect((await health(await api.human('ann'))).checks.filter(({ kind }) => kind === 'provider')).toEqual([]);
  isRefused = false;
  await stack.restart('worker-runner', 'team-leader');
  await api.ended(run);
  await found(api, 'provider', 'ok');

  await stack.add('worker-runner', 'bare', {
    PATH: tempFolder(),
    XDG_CACHE_HOME: tempFolder(),
  });
  expect((await found(api, 'sandbox', 'warning')).detail).toContain('cannot run commands');

  const blobs = join(stack.env.CONVOKE_HOME as string, 'blobs');
  await rename(blobs, `${blobs}.away`);
  await writeFile(blobs, '');
  await found(api, 'file_store', 'failing');
  await rm(blobs);
  await rename(`${blobs}.away`, blobs);
  await found(api, 'file_store', 'ok');

  redis.child.kill('SIGSTOP');
  try {
    for (const route of ['/v1/health', '/v1/system'])
      await expect(api.get(route)).rejects.toThrow(/503.*Redis does not answer/);
  } finally {
    redis.child.kill('SIGCONT');
  }
  await until('Redis is back', () =>
    health(api).then(
      ({ checks }) => checks[0]?.state === 'ok',
      () => false,
    ),
  );
});

test('each kind of change has its before and after in the audit trail, and no secret', async () => {
  const { api, model } = await Stack.start(teamOf(['solo']), {});
  const trail = async (query = '') =>
    (await api.get<{ entries: AuditEntryView[] }>(`/v1/audit?${query}`)).entries;
  async function changes(method: string, path: string, body?: object) {
    await api.send(method, `/v1/${path}`, body);
    return (await trail())[0]?.changes;
  }
  const edit = (kind: string, name: string, before: object, after: object) => [{ kind, name, before, after }];
  const secret = (field: string) => [{ [field]: '(secret)' }, { [field]: '(secret, changed)' }] as const;

  const capped = teamOf(['solo'], { budget: { daily: { max_tokens: 9000 } } });
  expect(await changes('PUT', 'teams/team', capped)).toEqual(
    edit('team', 'team', {}, { 'budget.daily.max_tokens': 9000 }),
  );
  await api.send('PUT', '/v1/providers/mine', {
    base_url: model.url,
    api_key: 'hunter2-one-of-two',
  });
  expect(
    await changes('PUT', 'providers/mine', {
      base_url: model.url,
      api_key: 'hunter2-two-of-two',
    }),
  ).toEqual(edit('provider', 'mine', ...secret('api_key')));
  const server = (key: string) => ({ command: 'true', env: { KEY: key } });
  await api.send('PUT', '/v1/mcp-servers/tools', server('hunter2-one'));
  expect(await changes('PUT', 'mcp-servers/tools', server('hunter2-two'))).toEqual(
    edit('mcp_server', 'tools', ...secret('env.KEY')),
  );
  const channel = (token: string) => ({ kind: 'telegram', enabled: false, token });
  await api.send('PUT', '/v1/channels/bot', channel('1:hunter2-one'));
  expect(await changes('PUT', 'channels/bot', channel('1:hunter2-two'))).toEqual(
    edit('channel', 'bot', ...secret('token')),
  );
  const schedule = { cron: '0 0 29 2 *', team: 'team', task: 'Sum up' };
  await api.send('PUT', '/v1/schedules/digest', schedule);
  expect(await changes('PUT', 'schedules/digest', { ...schedule, enabled: false })).toEqual(
    edit('schedule', 'digest', { enabled: true }, { enabled: false }),
  );
  expect(await changes('DELETE', 'schedules/digest')).toMatchObject([{ before: schedule, after: null }]);
  const ann = await api.human('ann', { role: 'admin' });
  await ann.send('PUT', '/v1/teams/team', { ...capped, agents: [{ name: 'solo', goal: 'Count' }] });
  expect(await changes('PATCH', 'humans/ann', { role: 'viewer' })).toEqual(
    edit('human', 'ann', { role: 'admin' }, { role: 'viewer' }),
  );

  expect(JSON.stringify(await trail())).not.toMatch(new RegExp(`hunter2|sealed:|sha256|${ann.token}`));
  expect(await trail('by=ANN&subject=solo')).toMatchObject([
    { action: 'team.update', changes: [{ kind: 'agent', after: { goal: 'Count' } }] },
  ]);
  expect((await trail('action=schedule')).map(({ action }) => action)).toEqual([
    'schedule.delete',
    'schedule.update',
    'schedule.create',
  ]);
  const { stdout } = await new Terminal({}, { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN }).run([
    'audit',
    '--action',
    'human.update',
  ]);
  expect(stdout).toMatch(/human\.update.*\n {2}human ann changed\n {4}role: "admin" → "viewer"$/);
});

test('the audit trail has a deleted skill, an ended token and a raised cap, and the inbox the run that the cap paused', async () => {
  const { api } = await Stack.start(teamOf(['solo'], { budget: { daily: { max_tokens: 100 } } }), {
    solo: ['Done.'],
  });
  const entries = async (query: string) =>
    (await api.get<{ entries: AuditEntryView[] }>(`/v1/audit?${query}`)).entries;

  await installVersion(api, 'style', '1.0.0');
  await api.send('DELETE', '/v1/skills/style');
  expect(await entries('action=skill.delete')).toMatchObject([
    {
      by: 'admin',
      subject: 'style',
      changes: [{ kind: 'skill', before: { versions: ['1.0.0'] }, after: null }],
    },
  ]);

  await api.human('tom');
  const { tokens } = await api.get<{ tokens: TokenView[] }>('/v1/tokens');
  await api.send('DELETE', `/v1/tokens/${tokens.find(({ human }) => human === 'tom')?.id}`);
  expect(await entries('action=token.end')).toMatchObject([
    {
      by: 'admin',
      subject: 'tom',
      changes: [{ kind: 'human', before: { has_token: true }, after: { has_token: false } }],
    },
  ]);

  const run = await api.start();
  const inbox = async () => JSON.stringify(await api.get('/v1/inbox'));
  await until('the inbox has it', async () => (await inbox()).includes(run));
  const cap = { team: 'team', period: 'daily', limit: 'max_tokens', value: 1e6 };
  await api.post(`/v1/runs/${run}/resume`, { cap });
  await api.ended(run);
  expect(await inbox()).not.toContain(run);
  const field = 'budget.daily.max_tokens';
  expect((await entries('subject=team'))[0]).toMatchObject({
    by: 'admin',
    changes: [{ kind: 'team', before: { [field]: 100 }, after: { [field]: 1e6 } }],
  });
});

test.each(['team', 'conversation'])(
  "the trail has a %s's memory before and after, until the conversation is deleted",
  async (scope) => {
    const { api } = await Stack.start(teamOf(['solo'], { memory: { enabled: true, scope } }), {
      solo: ['Plums.'],
    });
    await api.finish('Name a fruit', { conversation: 'talk' });
    const memory = () => api.get<{ entries: { id: string }[] }>('/v1/teams/team/memory?conversation=talk');
    const { id } = await until('it is remembered', async () => (await memory()).entries[0]);
    await api.send('PATCH', `/v1/teams/team/memory/${id}?conversation=talk`, { outcome: 'Quinces.' });
    const trail = async () =>
      (await api.get<{ entries: AuditEntryView[] }>('/v1/audit?action=memory')).entries;
    expect(await trail()).toMatchObject([
      {
        changes: [{ before: { outcome: expect.stringContaining('Plums.') }, after: { outcome: 'Quinces.' } }],
      },
    ]);
    const { conversations } = await api.get<{ conversations: { id: string }[] }>('/v1/conversations');
    await until(
      'it is deleted',
      async () => (await api.fetch('DELETE', `/v1/conversations/${conversations[0]?.id}`)).ok,
    );
    expect(await trail()).toMatchObject([{ action: 'memory.correct', by: 'admin', changes: [] }]);
  },
);

test('health tells of a channel that has lost its platform, and of an event that was set aside', async () => {
  const { stack, chat } = await chatting(() => fakeTelegram('polling'), {});
  const { api, bus } = stack;
  await found(api, 'channel', 'ok');
  await api.send('PUT', '/v1/channels/chat', { ...chat.channel, token: 'env:NO_SUCH_TOKEN' });
  expect(await found(api, 'channel', 'failing')).toMatchObject({
    name: 'chat',
    detail: expect.stringContaining('NO_SUCH_TOKEN'),
  });
  expect((await health(await api.human('ann'))).checks.filter(({ kind }) => kind === 'channel')).toEqual([]);

  await found(api, 'set_aside', 'ok');
  await bus.redis.xadd(bus.keys.stream(0, 'approval'), '*', 'event', 'no event');
  expect((await found(api, 'set_aside', 'warning')).detail).toMatch(/^1 event could not be handled/);
  stack.logs.length = 0;
});
