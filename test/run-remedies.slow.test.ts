import { MANAGER_TEAM, teamSchema, type CommandOutput } from '@convoke/contracts';
import { Client as Sdk } from '@convoke/sdk';
import { call, hang, httpError, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import type { Client } from './support/client';
import { delegate, shell } from './support/plays';
import { OBEDIENT } from './support/repositories';
import { FOR_LIVE_FEED, LEAD, runner, Stack, teamOf } from './support/stack';

const capOf = async (api: Client, id: string) => (await api.settled(id)).waiting_on[0]?.cap;

test('a paused run names the cap that paused it, and only an administrator raises a team’s', async () => {
  const budget = { daily: { max_tokens: 100 }, monthly: { max_tokens: 9_000_000 } };
  const { api } = await Stack.start(
    [teamOf(['solo'], { budget }), teamOf([LEAD, 'solo'], { name: 'pair' })],
    { solo: ['Done.'], lead: [[delegate('solo', 'One'), delegate('solo', 'Two')], 'Done.'] },
  );
  const ana = await api.human('ana');
  const [first, second] = [await ana.start(), await ana.start()];
  const spent = { team: 'team', period: 'daily', limit: 'max_tokens', value: 100 };
  expect([await capOf(ana, first), await capOf(ana, second)]).toEqual([spent, spent]);

  const raise = (who: Client, id: string, changes: object) =>
    who.fetch('POST', `/v1/runs/${id}/resume`, { cap: { ...spent, ...changes } });
  expect((await raise(ana, first, { value: 1e6 })).status).toBe(403);
  expect((await raise(api, first, { value: 1e6, team: 'pair' })).status).toBe(400);
  expect((await raise(api, first, { value: 1000.5 })).status).toBe(400);
  expect((await raise(api, first, { value: 1e6 })).status).toBe(200);
  expect((await api.ended(first)).status).toBe('completed');
  expect(await capOf(ana, second)).toEqual({ ...spent, lifted: true });
  await raise(api, second, { value: 200 });
  expect((await api.ended(second)).status).toBe('completed');
  expect(await api.get('/v1/teams/team')).toMatchObject({
    definition: { budget: { ...budget, daily: { max_tokens: 1e6 } } },
  });

  const few = await api.start('Work', { team: 'pair', budget: { max_delegations: 1 } });
  expect(await capOf(api, few)).toEqual({ team: null, period: 'run', limit: 'max_delegations', value: 1 });
});

// A stored run has only its reason's words, so each wording is read back here from a run that really met it.
test('every kind of limit and of model failure is told from its reason', async () => {
  const paid = { base_url: 'env:VLLM_BASE_URL', price: { input: 1000, output: 1000 } };
  const models = { providers: { paid } };
  const solo = { name: 'solo', model: 'paid/big' };
  const monthly = { monthly: { max_cost_usd: 0.001 } };
  const { api } = await Stack.start(
    [
      teamOf([solo], { models }),
      teamOf([solo], { name: 'capped', models, budget: monthly }),
      teamOf([{ ...solo, budget: monthly }], { name: 'thrifty', models }),
      teamOf(['slow'], { name: 'slow' }),
      teamOf(['mute'], { name: 'mute' }),
    ],
    { solo: ['Done.'], slow: () => hang, mute: () => call('no_such_tool', {}) },
  );
  const own = { team: null, period: 'run' };
  const money = { period: 'monthly', limit: 'max_cost_usd', value: 0.001 };
  for (const [request, cap] of [
    [{ budget: { max_tokens: 100 } }, { ...own, limit: 'max_tokens', value: 100 }],
    [{ budget: { max_cost_usd: 1e-7 } }, { ...own, limit: 'max_cost_usd', value: 1e-7 }],
    [
      { team: 'slow', budget: { max_duration: '1s' } },
      { ...own, limit: 'max_duration', value: '1s' },
    ],
    [{ team: 'capped' }, { ...money, team: 'capped' }],
    [{ team: 'thrifty' }, { ...money, team: 'thrifty', agent: 'solo' }],
  ] as const)
    expect(await capOf(api, await api.start('Work', request))).toEqual(cap);
  expect((await api.finish('Work', { team: 'mute' })).cause).toMatchObject({ kind: 'model' });
});

test.each(['applied', 'from a file'])("raising the Manager's cap resumes its run, %s", async (origin) => {
  const manager = teamOf([{ name: 'manager', role: 'manager' }], {
    name: MANAGER_TEAM,
    budget: { monthly: { max_tokens: 100 } },
  });
  const isApplied = origin === 'applied';
  const { api } = await Stack.start(isApplied ? manager : [], { manager: ['Done.'] });
  const id = await api.start('Work', {
    team: undefined,
    definition: isApplied ? undefined : teamSchema.parse(manager),
  });
  const cap = await capOf(api, id);
  expect(cap).toMatchObject({ team: MANAGER_TEAM, period: 'monthly' });
  await api.post(`/v1/runs/${id}/resume`, { cap: { ...cap, value: 1e6 } });
  expect((await api.ended(id)).status).toBe('completed');
});

test('a failed run names its cause, and the run that has taken its place', async () => {
  const { api } = await Stack.start(teamOf(['solo']), {
    solo: () => httpError(404, { message: 'No such model' }),
  });
  const first = await api.finish('Work', { conversation: 'one' });
  expect(first.cause).toEqual({ kind: 'model', agent: { name: 'solo', team: 'team' } });
  const second = await api.finish('Again', { conversation: 'one' });
  expect((await api.run(first.id)).cause?.superseded_by).toBe(second.id);
});

test('only an administrator names a folder, a URL or a ref, and follow-ups stay on it', async () => {
  const repository = await tempRepository({ 'which.txt': 'main\n' });
  const { folder } = repository;
  await repository.git('checkout', '-qb', 'next');
  await repository.git('mv', 'which.txt', 'next.txt');
  await repository.git('commit', '-qm', 'Rename');
  await repository.git('checkout', '-q', '-');
  const solo = [runner('solo')];
  const { api } = await Stack.start(
    [teamOf(solo), teamOf(solo, { name: 'own', repository: { path: folder } })],
    OBEDIENT,
  );
  const ana = await api.human('ana');
  const url = `file://${folder}`;
  const statusOf = async (who: Client, team: string, repository: object) =>
    (await who.fetch('POST', '/v1/runs', { team, task: 'Look', repository })).status;
  for (const named of [{ path: folder }, { url }, { ref: 'next' }])
    expect(await statusOf(ana, 'own', named)).toBe(403);
  const login = `${api.url.replace('//', '//ana:word@')}/shop.git`;
  for (const named of [
    { path: 'shop' },
    { url: login },
    { path: folder, url },
    { path: folder, ref: '-x' },
    { ref: 'next' },
  ])
    expect(await statusOf(api, 'team', named)).toBe(400);
  expect((await ana.finish('Run: ls', { team: 'own' })).answer).toContain('which.txt');

  for (const [team, named] of [
    ['team', { url }],
    ['own', {}],
  ] as const) {
    const request = { team, conversation: 'work' };
    await api.finish('Run: touch made.txt', { ...request, repository: { ...named, ref: 'next' } });
    expect((await api.finish('Run: ls', request)).answer).toMatch(/made\.txt\s+next\.txt/);
  }
  const mistyped = await api.finish('Look', { team: 'own', repository: { ref: 'nope' } });
  expect(mistyped.cause).toEqual({ kind: 'repository' });
  const missing = await api.finish('Look', { repository: { path: `${folder}/none` } });
  expect(missing).toMatchObject({ status: 'failed', cause: { kind: 'repository' } });
});

test('someone who is no longer an administrator keeps their commits, and gets no new ones from the folder', async () => {
  const repository = await tempRepository({ 'old.txt': 'old\n' });
  const { api } = await Stack.start(teamOf([runner('solo')]), OBEDIENT);
  const ana = await api.human('ana', { role: 'admin' });
  await ana.finish('Run: touch made.txt', { conversation: 'work', repository: { path: repository.folder } });
  await repository.git('mv', 'old.txt', 'new.txt');
  await repository.git('commit', '-qm', 'Rename');
  await api.send('PATCH', '/v1/humans/ana', { role: 'operator' });
  expect((await ana.finish('Run: ls', { conversation: 'work' })).answer).toMatch(/made\.txt\s+old\.txt/);
});

test("a running command's output is masked, is not stored, and reaches only those who may see the run", async () => {
  const key = 'sk-test-4f9c2a7be1d84c06a3f5';
  const command = `printf '%s%s\\n' ${key.slice(0, 9)} ${key.slice(9)}; echo $((6 * 7)) passed; sleep 600`;
  const stack = await Stack.start(
    teamOf([runner('solo')], {
      models: { providers: { spare: { base_url: 'env:VLLM_BASE_URL', api_key: key } } },
    }),
    { solo: [shell(command)] },
    FOR_LIVE_FEED,
  );
  const closed = new AbortController();
  atEnd(() => closed.abort());
  async function listen(name: string) {
    const api = await stack.api.human(name);
    const heard = { api, types: [] as string[], outputs: [] as CommandOutput[] };
    const follow = async () => {
      for await (const event of new Sdk({ server: () => api }).follow('GET /v1/events', {}, closed)) {
        heard.types.push(event.type);
        if (event.type === 'output') heard.outputs.push(event);
      }
    };
    void follow();
    await until('the feed is ready', () => heard.types.includes('ready'));
    return heard;
  }
  const [ana, bea] = [await listen('ana'), await listen('bea')];
  const id = await ana.api.start();
  await until('the output has come twice', () => ana.outputs.length > 1);
  expect(ana.outputs.at(-1)).toMatchObject({
    run: id,
    data: { actor: 'top', text: '[redacted]\n42 passed' },
  });
  expect(bea.outputs).toEqual([]);
  expect(JSON.stringify(await stack.bus.log(id, '0', 1000))).not.toContain('42 passed');
  await ana.api.post(`/v1/runs/${id}/cancel`);
});
