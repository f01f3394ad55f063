import type { AgentDetail, FieldError, SpendReport, TeamSettings } from '@convoke/contracts';
import { readDefinitions } from '@convoke/domain/definitions';
import { expect, test } from '@jest/globals';
import type { Client } from './support/client';
import { delegate, echo } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';

const change = (api: Client, agent: string, settings: object) =>
  api.send<AgentDetail>('PUT', `/v1/agents/${agent}`, { settings });

test("an agent's cap pauses the runs that use it, follows it out of its team and spares the others, and a removed cap holds no run", async () => {
  const budget = { daily: { max_tokens: 200 } };
  const { api, model } = await Stack.start(teamOf([LEAD, { name: 'coder', budget }, 'writer']), {
    lead: ({ step, task }) =>
      step === 0 ? delegate(task.includes('code') ? 'coder' : 'writer', 'Do it.') : 'Done.',
    coder: ['Coded.'],
    writer: [echo],
  });
  const capOf = async (id: string) => (await api.settled(id)).waiting_on[0]?.cap;
  const id = await api.start('Write code.');
  const cap = { team: 'team', agent: 'coder', period: 'daily', limit: 'max_tokens' };
  expect(await capOf(id)).toEqual({ ...cap, value: 200 });
  expect((await api.run(id)).reason).toContain(
    'agent "coder" of team "team" has reached its daily max_tokens (200)',
  );
  expect(model.of('coder')).toEqual([]);
  expect((await api.finish('Write prose.')).status).toBe('completed');

  await api.post(`/v1/runs/${id}/resume`, { cap: { ...cap, value: 50_000 } });
  expect((await api.ended(id)).status).toBe('completed');
  expect((await api.get<AgentDetail>('/v1/agents/coder')).settings?.budget).toEqual({
    daily: { max_tokens: 50_000 },
  });

  const usedOfCap = async () =>
    (await api.get<SpendReport>('/v1/spend')).caps.find(({ agent }) => agent === 'coder')?.used ?? 0;
  const usedInTeam = await usedOfCap();
  expect(usedInTeam).toBeGreaterThan(200);

  await api.send('PATCH', '/v1/teams/team', { members: ['writer'] });
  expect(await usedOfCap()).toBe(usedInTeam);
  const { usage } = await api.finish('Hello.', { team: undefined, agent: 'coder' });
  // A third call would fit, but for what the two earlier runs have spent.
  const oneCall = usage.input_tokens + usage.output_tokens;
  await change(api, 'coder', { budget: { daily: { max_tokens: Math.round(oneCall * 2.5) } } });
  const alone = await api.start('Hello.', { team: undefined, agent: 'coder' });
  expect(await capOf(alone)).toMatchObject({ ...cap, team: 'manager' });

  await change(api, 'coder', { budget: null });
  expect(await capOf(alone)).toMatchObject({ lifted: true });
  await api.post(`/v1/runs/${alone}/resume`);
  expect((await api.ended(alone)).status).toBe('completed');

  const capTeam = (daily: object | null) =>
    api.send('PATCH', '/v1/teams/team', { settings: { budget: { daily } } });
  await capTeam({ max_tokens: 100 });
  const held = await api.start('Write prose.');
  expect(await capOf(held)).toEqual({ ...cap, agent: undefined, value: 100 });
  await capTeam(null);
  expect(await capOf(held)).toMatchObject({ lifted: true });
  await api.post(`/v1/runs/${held}/resume`);
  expect((await api.ended(held)).status).toBe('completed');
});

test('a patch changes only what it names, keeps secrets, and is refused at the field as a file would be', async () => {
  const a2a = { url: 'http://127.0.0.1:9/agent', headers: { Authorization: 'Bearer first-secret-value' } };
  const stack = await Stack.start(teamOf([LEAD, 'coder', { name: 'far', a2a }], { setup: 'npm ci' }), {});
  const { api, bus } = stack;
  const patch = (settings: object, team = 'team') =>
    api.send<{ settings: TeamSettings }>('PATCH', `/v1/teams/${team}`, { settings });
  const stored = async () => (await readDefinitions(bus)).agent('far').agent.definition.a2a?.headers;

  const before = await stored();
  const far = await change(api, 'far', {
    a2a: { timeout: '1h', headers: { 'X-Key': 'second-secret-value' } },
  });
  expect(far.settings?.a2a).toEqual({
    url: a2a.url,
    timeout: '1h',
    headers: { Authorization: '(kept)', 'X-Key': '(kept)' },
  });
  expect(await stored()).toEqual({ ...before, 'X-Key': expect.stringMatching(/^sealed:/) });
  const sealed = await stored();
  await api.send('PUT', '/v1/agents/far', { status: 'inactive', settings: far.settings });
  expect(await stored()).toEqual(sealed);
  expect(await api.get('/v1/agents/far')).toMatchObject({ status: 'inactive' });
  expect(await (await api.human('ann')).get('/v1/agents/far')).not.toHaveProperty('settings');

  await patch({ sandbox: { timeout: '1m', memory_mb: 512 }, budget: { daily: { max_tokens: 9000 } } });
  const { settings } = await patch({ sandbox: { timeout: null }, budget: { daily: null } });
  expect(settings).toMatchObject({ setup: 'npm ci', sandbox: { timeout: '10m', memory_mb: 512 } });
  expect(settings.budget).toEqual({});
  expect((await patch({ budget: { monthly: { max_tokens: 5 } } }, 'manager')).settings.budget).toEqual({
    monthly: { max_tokens: 5 },
  });

  const faultsOf = async (method: string, path: string, body: object) => {
    const reply = await api.fetch(method, path, body);
    return ((await reply.json()) as { errors?: FieldError[] }).errors?.map(({ field }) => field);
  };
  expect(
    await faultsOf('PUT', '/v1/agents/far', {
      settings: { a2a: { url: 'http://127.0.0.1:7/', headers: { 'X-Key': 'second-secret-value' } } },
    }),
  ).toEqual(['settings.a2a.headers.Authorization']);
  await patch({ approvals: [{ tool: 'delete_file' }] });
  for (const [field, wrong] of Object.entries({
    'network.0': { network: ['https://example.org/x'] },
    'fallback_models.0': { fallback_models: ['nowhere/x'] },
    'approvals.0.tool': { approvals: [{ tool: 'run_comand' }] },
    'approvals.0.quorum': { approvals: [{ tool: 'write_file', approvers: ['ann'], quorum: 2 }] },
    'a2a.headers.X-Key': { a2a: { url: a2a.url, headers: { 'X-Key': 'line\nbreak' } } },
    'budget.daily.max_cost_usd': { model: 'openai/unheard-of', budget: { daily: { max_cost_usd: 1 } } },
    role: { role: 'lead' },
    check: { check: '(kept)' },
  }))
    expect(await faultsOf('PUT', '/v1/agents/coder', { settings: wrong })).toEqual([`settings.${field}`]);
  for (const [field, wrong] of Object.entries({
    'stages.0.agents.0': { stages: [{ name: 'build', agents: ['nobody'] }] },
    'repository.path': { repository: { path: 'app' } },
    'policies.accept_unchecked_work': { policies: { accept_unchecked_work: true } },
  }))
    expect(await faultsOf('PATCH', '/v1/teams/team', { settings: wrong })).toEqual([`settings.${field}`]);
  expect(await api.get('/v1/agents/coder')).toMatchObject({ version: 1 });

  const duo = { name: 'duo', lead: 'boss', members: ['hand'] };
  const hired = (network: unknown) => [{ agent_key: 'boss' }, { agent_key: 'hand', settings: { network } }];
  expect(await faultsOf('POST', '/v1/teams', { ...duo, new_agents: hired(['a b']) })).toEqual([
    'new_agents.1.settings.network.0',
  ]);
  expect((await api.fetch('GET', '/v1/agents/boss')).status).toBe(404);
  await api.post('/v1/teams', { ...duo, new_agents: hired('ask') });

  await api.send('PUT', '/v1/mcp-servers/wiki', { url: 'http://127.0.0.1:9/mcp' });
  const servers = async () =>
    (await readDefinitions(bus)).appliedTeam('duo')?.mcp_servers.map(({ name }) => name);
  await change(api, 'hand', { allowed_tools: ['wiki__search'] });
  expect(await servers()).toEqual(['wiki']);
  await change(api, 'hand', { allowed_tools: null });
  expect(await servers()).toEqual([]);
  await patch({ teammates: { allowed_tools: ['wiki__*'] } }, 'duo');
  expect(await servers()).toEqual(['wiki']);
  expect(await api.get('/v1/mcp-servers/wiki/dependents')).toMatchObject({
    dependents: expect.arrayContaining([
      { kind: 'agent', name: 'teammates of duo', outcome: 'loses MCP server "wiki"' },
    ]),
  });
  await patch({ teammates: null }, 'duo');
  expect(await servers()).toEqual([]);

  await api.human('vic', { role: 'viewer' });
  for (const [terms, warnings] of [
    [{ quorum: 2 }, []],
    [{ quorum: 3 }, [/the rule for write_file, a quorum of 3 cannot be met, since only 2 humans/]],
    [{ approvers: ['Ann', 'bob'] }, [/no human called "bob"/]],
    [{ approvers: ['vic'] }, [/vic is a viewer/]],
  ] as const)
    expect(await patch({ approvals: [{ tool: 'write_file', ...terms }] }, 'duo')).toMatchObject({
      warnings: warnings.map((each) => expect.stringMatching(each)),
    });

  const approvals = [{ tool: 'run_command', agents: ['hand'] }];
  await api.send('PATCH', '/v1/teams/duo', { members: [], settings: { approvals } });
  expect(await api.get('/v1/agents/hand')).toMatchObject({ team: null, approvals });
});
