// The models play scripts, so these tests prove the runtime and not the answers.
import {
  SYSTEM,
  type AgentView,
  type Applied,
  type ContextFile,
  type Dependent,
  type ProviderView,
  type Team,
  type TeamView,
} from '@convoke/contracts';
import { memoryOf, teamKey } from '@convoke/domain/conversations';
import { scheduleNamed, teamDefinition } from '@convoke/domain/definitions';
import { runs } from '@convoke/domain/runs';
import { call, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { forAllTests } from './support/clean-up';
import { TOKEN, type Client } from './support/client';
import { Terminal } from './support/command';
import { mcpServer, says } from './support/mcp-server';
import { delegate, echo, write } from './support/plays';
import { Stack } from './support/stack';

let stack: Stack;
let api: Client;
forAllTests(async () => {
  stack = await Stack.start(
    [],
    {
      manager: (asked) => (asked.step > 0 ? echo(asked) : delegate(asked.task)),
      healthy: () => 'Fine.',
      bare: ({ body }) => `I am ${body.model}.`,
      foreman: (asked) => (asked.step > 0 ? echo(asked) : delegate(asked.task)),
      able: () => 'Able.',
      auditor: [[write('audit.txt'), call('issue_tracker__close'), call('issue_tracker__list')], echo],
      dawdler: () => call('list_files'),
      keeper: [write('kept.txt', 'oolong'), 'Kept.'],
      guarded: [write('asked.txt'), 'Done.'],
      leaver: [call('tracker__close'), echo],
      user: [call('tracker__close'), echo],
    },
    { env: { TRACKER_KEY: 'the-key-of-the-tracker' } },
  );
  ({ api } = stack);
});

const lead = (name: string) => ({ name, role: 'lead' });
const newAgent = (agent_key: string, fields: object = {}) =>
  api.post<AgentView>('/v1/agents', { agent_key, ...fields });
const namesIn = async (team: string) =>
  (await api.get<TeamView>(`/v1/teams/${team}`)).agents.map(({ name }) => name);
const definitionOf = async (team: string) =>
  (await api.get<{ definition: Team }>(`/v1/teams/${team}`)).definition;
const filesOf = async (agent: string) =>
  (await api.get<{ files: ContextFile[] }>(`/v1/agents/${agent}/files`)).files.map(({ name }) => name);
const dependentsOf = async (path: string) =>
  (await api.get<{ dependents: Dependent[] }>(`${path}/dependents`)).dependents.map(
    ({ kind, name, outcome }) => `${kind} ${name} ${outcome}`,
  );
const terminal = (files = {}) => new Terminal(files, { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN });
const askAlone = (agent?: string) => ({ team: undefined, agent });
const storedRecords = async () =>
  Object.entries(await stack.bus.redis.hgetall(stack.bus.keys.records(SYSTEM)))
    .filter(([name]) => !name.startsWith('audit:'))
    .join('\n');

test("an agent made through the API outlives its team's file being applied again, and the team's deletion", async () => {
  const file = { name: 'docs', agents: [lead('editor'), { name: 'drafter' }] };
  await stack.apply(file);
  await newAgent('guest');
  await api.send('PUT', '/v1/agents/guest/files/SOUL.md', { content: 'Be kind.' });
  await api.send('PATCH', '/v1/teams/docs', { members: ['drafter', 'guest'] });
  await stack.apply(file);
  expect([await namesIn('docs'), await filesOf('guest')]).toEqual([
    ['editor', 'drafter', 'guest'],
    ['SOUL.md'],
  ]);

  await api.send('DELETE', '/v1/teams/docs');
  expect(await api.get('/v1/agents/guest')).toMatchObject({ team: null, origin: 'api' });
  expect(await filesOf('guest')).toEqual(['SOUL.md']);
  await expect(api.get('/v1/agents/drafter')).rejects.toThrow('404');
});

test('applying a file again takes away what it defined and has dropped, and nothing that was added beside it', async () => {
  const providers = { old: { base_url: 'http://127.0.0.1:1' } };
  const author = { name: 'author', context_files: { 'OLD.md': 'Old.' } };
  await stack.apply({ name: 'press', ...{ models: { providers }, agents: [author] } });
  await api.send('PUT', '/v1/agents/author/files/ADDED.md', { content: 'Added.' });
  await api.send('PUT', '/v1/providers/added?team=press', providers.old);
  const file = { name: 'press', agents: [{ name: 'author' }] };
  await stack.apply(file);
  expect([await filesOf('author'), Object.keys((await definitionOf('press')).models.providers)]).toEqual([
    ['ADDED.md'],
    ['added'],
  ]);

  const { version, etag } = await api.get<AgentView>('/v1/agents/author');
  await stack.apply(file);
  expect(await api.get('/v1/agents/author')).toMatchObject({ version: 3, etag, origin: 'file' });
  expect(version).toBe(3);
});

test("what is added to a file's team in its fetched document, or only repeated there, outlives the file", async () => {
  const file = { name: 'built-in', agents: [lead('boss'), { name: 'clerk' }] };
  await stack.apply(file);
  await api.send('PUT', '/v1/agents/clerk/files/NOTES.md', { content: 'Mine.' });
  const { definition, etag } = await api.get<{ definition: Team; etag: string }>('/v1/teams/built-in');
  const edited = {
    ...definition,
    agents: [...definition.agents, { name: 'extra', context_files: { 'A.md': 'Extra.' } }],
    models: { providers: { extra: { base_url: 'http://127.0.0.1:1' } } },
  };
  const saved = await api.fetch('PUT', '/v1/teams/built-in', edited, { 'If-Match': etag });
  expect(saved.status).toBe(200);
  await stack.apply(await definitionOf('built-in'));
  await stack.apply(file);

  expect([await namesIn('built-in'), await filesOf('clerk'), await filesOf('extra')]).toEqual([
    ['boss', 'clerk', 'extra'],
    ['NOTES.md'],
    ['A.md'],
  ]);
  expect(Object.keys((await definitionOf('built-in')).models.providers)).toEqual(['extra']);
});

test('a standalone agent with no key, or without its skill, stops only itself', async () => {
  await newAgent('keyless', { model: 'anthropic/claude-sonnet-4-5' });
  await newAgent('healthy');
  const worker = {
    apiVersion: 'agentteams.io/v1beta1',
    kind: 'Worker',
    metadata: { name: 'unskilled' },
    spec: { skills: ['juggling'] },
  };
  expect((await api.post<Applied>('/v1/apply', { documents: [worker] })).warnings).toEqual([
    expect.stringContaining('Skill "juggling" is not installed, and unskilled cannot work without it'),
  ]);

  expect((await api.finish('Hello', askAlone('healthy'))).answer).toBe('Fine.');
  expect((await api.finish('healthy', askAlone())).answer).toContain('Fine.');
  expect((await api.finish('unskilled', askAlone())).answer).toContain(
    'unskilled cannot work without its skills',
  );
  await expect(api.start('Hello', askAlone('keyless'))).rejects.toThrow('ANTHROPIC_API_KEY');
});

const resource = (kind: string, name: string, spec: object) => ({
  apiVersion: 'agentteams.io/v1beta1',
  kind,
  metadata: { name },
  spec,
});
const applyAll = (...documents: object[]) => api.post<Applied>('/v1/apply', { documents });

test("a team's worker that lacks its skill stops only itself", async () => {
  const workerMembers = [{ name: 'foreman', role: 'team_leader' }, { name: 'able' }, { name: 'unable' }];
  const { warnings } = await applyAll(
    resource('Worker', 'foreman', {}),
    resource('Worker', 'able', {}),
    resource('Worker', 'unable', { skills: ['juggling'] }),
    resource('Team', 'crew', { workerMembers }),
  );
  expect(warnings).toEqual([expect.stringContaining('unable cannot work without it')]);
  expect((await api.finish('able', { team: 'crew' })).answer).toContain('Able.');
  expect((await api.finish('unable', { team: 'crew' })).answer).toContain('cannot work without its skills');
});

test("a Worker's bare model name is the model that is called, and what cannot be honoured is refused with its line", async () => {
  await applyAll(resource('Worker', 'bare', { model: 'qwen3.5-plus', env: {} }));
  expect((await api.finish('Who?', askAlone('bare'))).answer).toBe('I am qwen3.5-plus.');

  for (const [spec, cause] of [
    [{ model: 'a', modelProvider: 'higress' }, /modelProvider .*higress.* is not known here/],
    [{ package: 'file://./a.zip' }, /package cannot be honoured/],
    [{ channelPolicy: { dmDenyExtra: ['eve'] } }, /channelPolicy cannot be honoured/],
    [{ mcpServers: ['github'] }, /github.*is not defined here/],
    [{ mcpServers: [{ name: 'a', url: 'http://127.0.0.1:1', headers: {} }] }, /headers.* cannot be honoured/],
  ] as const)
    await expect(applyAll(resource('Worker', 'refused', spec))).rejects.toThrow(cause);
  const file = 'apiVersion: hiclaw.io/v1beta1\nkind: Worker\nmetadata: {name: a}\nspec:\n  runtime: copaw\n';
  expect((await terminal({ 'a.yaml': file }).run(['apply', '-f', 'a.yaml'])).stderr).toContain(
    'a.yaml:5: worker "a": runtime "copaw" cannot be run here',
  );
});

test("another client's servers and agents work from their own files, with no more than those files allow", async () => {
  const tools = {
    list: { run: () => says('Listed') },
    close: { run: () => says('Closed') },
    wipe: { run: () => says('') },
  };
  const { entry, calls } = await mcpServer(tools, 'Bearer the-key-of-the-tracker');
  const server = {
    type: 'http',
    url: `\${UNSET_ORIGIN:-${new URL(entry.url).origin}}/mcp`,
    headers: { Authorization: 'Bearer ${TRACKER_KEY}' },
    excludeTools: ['wipe'],
  };
  const cli = terminal({
    'team.yaml': 'name: pasted\nagents: [auditor.md]\nmcpServers: .mcp.json\n',
    '.mcp.json': JSON.stringify({ mcpServers: { 'issue tracker': server } }),
    'auditor.md':
      '---\ntools: Read, mcp__issue_tracker\ndisallowedTools: mcp__issue_tracker__close\n---\nTrust no sum.\n',
  });
  expect((await cli.run(['apply', '-f', 'team.yaml'])).stdout).toContain('team pasted: created');
  const { answer } = await api.finish('Audit', { team: 'pasted' });
  expect(answer).toMatch(/no tool "write_file"[^]*no tool "issue_tracker__close"[^]*Listed/);
  expect(answer).not.toContain('wipe');
  expect(calls).toEqual(['list']);

  await expect(stack.apply({ name: 'prying', ...{ agents: [`${cli.folder}/auditor.md`] } })).rejects.toThrow(
    /400.*the server reads no files for a caller/,
  );
});

test('an agent that has used its max_turns fails, and says so', async () => {
  await stack.apply({ name: 'slow', ...{ agents: [{ name: 'dawdler', max_turns: 2 }] } });
  const run = await api.finish('Look', { team: 'slow' });
  expect(run).toMatchObject({ status: 'failed', reason: expect.stringContaining('after 2 replies') });
  expect(await stack.events(run.id, 'model.replied')).toHaveLength(2);
});

test('an id that is sent as a number keeps its digits, or is refused', async () => {
  const channel = (ids: string) => `{"kind": "telegram", "enabled": false, "allow_from": [${ids}]}`;
  const put = (path: string, body: string) => api.send('PUT', path, JSON.parse(body) as object);
  expect(await put('/v1/channels/numbers', channel('12345, -1001234567890'))).toMatchObject({
    allow_from: ['12345', '-1001234567890'],
  });
  const long = channel('1234567890123456789');
  const team = `{"name": "numbers", "agents": [{"name": "a"}], "channels": [${long}]}`;
  await expect(put('/v1/channels/numbers', long)).rejects.toThrow(/400.*put it in quotes/);
  await expect(put('/v1/teams/numbers', team)).rejects.toThrow(/400.*put it in quotes/);
  await terminal({ 'two.yaml': `${team}\n---\nbindings: []\n` }).run(['apply', '-f', 'two.yaml']);
  expect((await definitionOf('numbers')).channels[0]?.allow_from).toEqual(['1234567890123456789']);
});

test.each([
  ['/v1/agents/shared', { allowed_tools: ['run_command'] }, { allowed_tools: [] }],
  ['/v1/agents/shared/files/SOUL.md', { content: 'First.' }, { content: 'Second.' }],
  ['/v1/agents/personal/files/USER.md', { content: 'First.' }, { content: 'Second.' }],
  [
    '/v1/teams/pair',
    { name: 'pair', agents: [{ name: 'one' }] },
    { name: 'pair', agents: [{ name: 'one', goal: 'New' }] },
  ],
  ['/v1/providers/spare', { api_key: 'the-first-key' }, { api_key: 'the-second-key' }],
  ['/v1/mcp-servers/spare', { url: 'http://127.0.0.1:1' }, { url: 'http://127.0.0.1:2' }],
  ['/v1/schedules/spare', { cron: '0 9 1 1 *', task: 'First.' }, { cron: '0 9 1 1 *', task: 'Second.' }],
  [
    '/v1/channels/spare',
    { kind: 'slack', enabled: false },
    { kind: 'slack', enabled: false, dm_policy: 'open' },
  ],
])('a write to %s with a stale If-Match gets 412 and changes nothing', async (path, first, second) => {
  if (path.endsWith('/shared'))
    await Promise.all([newAgent('shared'), newAgent('personal', { agent_type: 'open' })]);
  const tag = async () => (await api.fetch('GET', path)).headers.get('ETag') ?? '';
  const status = async (method: string, ifMatch: string, body?: object) =>
    (await api.fetch(method, path, body, { 'If-Match': ifMatch })).status;
  await api.send('PUT', path, first);
  const stale = await tag();
  const race = await Promise.all([status('PUT', stale, second), status('PUT', stale, second)]);
  expect(race.sort()).toEqual([200, 412]);

  const fresh = await tag();
  expect([await status('PUT', stale, first), await status('DELETE', stale), await tag()]).toEqual([
    412,
    412,
    fresh,
  ]);
  expect(await status('PUT', `"other", W/${fresh}`, first)).toBe(200);
});

test('a schedule or a channel whose name differs only in case is refused, and the first is kept', async () => {
  const channel = { kind: 'discord', enabled: false };
  await api.send('PUT', '/v1/schedules/Daily', { cron: '0 9 1 1 *', task: 'First.' });
  await api.send('PUT', '/v1/channels/Daily', channel);
  const refusal = /409.*There already is a (schedule|channel) \\"Daily\\"/;
  await expect(
    api.send('PUT', '/v1/schedules/daily', { cron: '0 9 1 1 *', task: 'Second.' }),
  ).rejects.toThrow(refusal);
  await expect(api.send('PUT', '/v1/channels/daily', { ...channel, kind: 'slack' })).rejects.toThrow(refusal);
  const file = { name: 'rival', agents: [{ name: 'bot' }], channels: [{ kind: 'slack', name: 'DAILY' }] };
  await expect(stack.apply(file)).rejects.toThrow(refusal);
  expect([await api.get('/v1/schedules/Daily'), await api.get('/v1/channels/Daily')]).toMatchObject([
    { task: 'First.' },
    channel,
  ]);
});

test('an agent that leaves a team keeps its server and its rules in plain sight, and they go when it is deleted', async () => {
  const { entry } = await mcpServer({ close: { run: () => says('Closed') } });
  const agents = [lead('warden'), { name: 'leaver', allowed_tools: ['tracker__*'] }];
  await stack.apply({
    name: 'strict',
    ...{ agents, approvals: [{ tool: 'tracker__close' }], mcp_servers: [entry] },
  });
  await api.send('PATCH', '/v1/teams/strict', { members: [] });
  await api.send('DELETE', '/v1/teams/strict');
  expect(await api.get('/v1/agents/leaver')).toMatchObject({
    team: null,
    approvals: [{ tool: 'tracker__close' }],
  });
  const run = await api.start('Close it', askAlone('leaver'));
  await api.decide(await api.pending(run));
  expect((await api.ended(run)).answer).toBe('Heard: Closed');

  await api.send('PUT', '/v1/teams/manager', await definitionOf('manager'));
  await api.send('DELETE', '/v1/agents/leaver');
  expect(JSON.stringify(await definitionOf('manager'))).not.toMatch(/leaver|tracker/);
  expect(await storedRecords()).not.toContain(entry.url);
});

test("a team's earlier lead stays as a member", async () => {
  for (const name of ['first', 'second', 'third']) await newAgent(name);
  await api.post('/v1/teams', { name: 'relay', lead: 'first', members: ['second', 'third'] });
  expect(await api.send('PATCH', '/v1/teams/relay', { lead: 'second', members: ['third'] })).toMatchObject({
    lead: 'second',
    agents: [{ name: 'second' }, { name: 'first', role: 'worker' }, { name: 'third' }],
  });
  await api.send('PATCH', '/v1/teams/relay', { lead: 'third' });
  expect(await namesIn('relay')).toEqual(['third', 'second', 'first']);
});

test('deleting a team shows what hangs on it, and leaves no schedule, channel, approval, memory or shared file', async () => {
  const { bus } = stack;
  const file = (name: string, rest: object = {}) => ({
    name: 'store',
    agents: [{ name }],
    workspace: { scope: 'shared' },
    memory: { scope: 'conversation' },
    ...rest,
  });
  await stack.apply(file('keeper'));
  const done = await api.finish('Keep it', { team: 'store', conversation: 'c' });
  await stack.apply(file('guarded', { approvals: [{ tool: 'write_file' }] }));
  await api.send('PUT', '/v1/channels/desk', { kind: 'slack', enabled: false, team: 'store' });
  await api.send('PUT', '/v1/schedules/stock', { cron: '0 9 1 1 *', task: 'Count.', team: 'store' });
  await api.send('PUT', '/v1/schedules/news', {
    cron: '0 9 1 1 *',
    task: 'Tell.',
    deliver_to: { channel: 'desk', chat: '1' },
  });
  const waiting = await api.start('Write it', { team: 'store' });
  const approval = await api.pending(waiting);
  const through = await api.start('store', askAlone());
  const delegated = await api.pending(through);

  const team = (await teamDefinition(bus, 'store')) as Team;
  const memory = memoryOf(team, (await bus.read.get(runs(done.id)))?.memory_key ?? '');
  const leftovers = async () => [
    memory && (await bus.read.length(memory)),
    await bus.redis.hexists(bus.keys.records(teamKey(team)), 'stored-workspace:'),
  ];
  expect(await leftovers()).toEqual([1, 1]);
  expect((await dependentsOf('/v1/teams/store')).sort()).toEqual(
    [
      'agent guarded is deleted',
      `approval ${approval.id} is withdrawn`,
      `approval ${delegated.id} is withdrawn`,
      'channel desk is deleted',
      'memory store is deleted',
      `run ${waiting} is cancelled`,
      `run ${through} goes on without ${(await api.run(through)).tasks[0]?.id}`,
      'schedule news no longer delivers to a chat',
      'schedule stock is deleted',
      'shared_files store are deleted',
    ].sort(),
  );

  expect((await terminal().run(['delete', 'team', 'store'])).stdout).toContain('schedule stock: is deleted');
  for (const path of ['/v1/schedules/stock', '/v1/channels/desk'])
    await expect(api.get(path)).rejects.toThrow('404');
  expect(await api.get('/v1/schedules/news')).not.toHaveProperty('deliver_to');
  expect((await api.ended(waiting)).status).toBe('cancelled');
  expect((await api.ended(through)).tasks).toMatchObject([{ status: 'cancelled' }]);
  await until(
    'no approval waits',
    async () =>
      (await api.approvals(waiting, 'pending')).length + (await api.approvals(through, 'pending')).length ===
      0,
  );
  await until('its memory and shared files are gone', async () => (await leftovers()).join() === '0,0');
  expect(await api.file(done.id, 'kept.txt')).toBe('oolong');
});

test('a schedule that an earlier release left without its team can be paused, and not resumed', async () => {
  const schedule = { cron: '0 9 1 1 *', task: 'Count.' };
  await api.send('PUT', '/v1/schedules/orphan', schedule);
  const ref = scheduleNamed('orphan');
  await stack.bus.transact(SYSTEM, async (change) =>
    change.put(ref, { ...(await change.require(ref)), team: 'gone' }),
  );
  const save = (enabled: boolean) =>
    api.send('PUT', '/v1/schedules/orphan', { ...schedule, team: 'gone', enabled });
  expect(await save(false)).toMatchObject({ enabled: false, next_at: null });
  await expect(save(true)).rejects.toThrow(/404.*no team/);
});

test("deleting an agent takes its channel and each person's context files", async () => {
  await newAgent('confidant', { agent_type: 'open' });
  await (
    await api.human('ivy')
  ).send('PUT', '/v1/agents/confidant/files/USER.md', { content: 'Ivy likes figs' });
  await api.send('PUT', '/v1/channels/private', { kind: 'slack', enabled: false, agent: 'confidant' });
  expect(await dependentsOf('/v1/agents/confidant')).toContain('channel private is deleted');
  expect(await storedRecords()).toContain('figs');
  await api.send('DELETE', '/v1/agents/confidant');
  expect(await storedRecords()).not.toMatch(/figs|channel:private/);
});

test('a skill that lacks what it needs, and a misspelt tool, provider or team, are refused with the cause', async () => {
  await stack.apply({ name: 'fixers', ...{ agents: [{ name: 'fixer' }] } });
  const skill = '---\nname: needy\ndescription: Needs another.\ndependencies: [{name: absent}]\n---\nText.\n';
  const cli = terminal({ 'needy/SKILL.md': skill });
  expect((await cli.run(['skills', 'install', './needy', '--ref', 'v2'])).stderr).toContain('takes no --ref');
  expect((await cli.run(['skills', 'install', './needy', '--agent', 'fixer'])).stderr).toContain(
    'Skill "needy" needs "absent", which is not installed',
  );
  await expect(api.send('PUT', '/v1/agents/fixer', { required_skills: ['needy'] })).rejects.toThrow(
    /400.*absent/,
  );
  await expect(api.send('PUT', '/v1/agents/fixer', { model: 'opnai/gpt' })).rejects.toThrow(
    /400.*no provider \\"opnai/,
  );
  await expect(
    stack.apply({ name: 'fixers', ...{ agents: [{ name: 'fixer', only_tools: ['raed_file'] }] } }),
  ).rejects.toThrow(/400.*did you mean \\"read_file/);
  expect(await api.get('/v1/agents/fixer')).toMatchObject({ version: 1 });

  expect((await cli.run(['humans', 'add', 'hal', '--teams', 'fixres'])).stderr).toContain(
    'There is no team "fixres"; did you mean "fixers"?',
  );
  expect(await api.post('/v1/humans', { name: 'hal', reach: { teams: ['to-come'] } })).toMatchObject({
    warnings: [expect.stringContaining('There is no team "to-come" yet')],
  });
});

test("a team's document is saved as it was fetched, with its masked addresses and keys kept", async () => {
  const address = (host: string) => `https://ada:the-password-of-${host}@${host}.example/path`;
  const file = {
    name: 'masked',
    models: { providers: { own: { base_url: address('model'), api_key: 'the-key-of-the-model' } } },
    agents: [lead('boss'), { name: 'far', a2a: { url: address('agent') } }],
    mcp_servers: [{ name: 'wiki', url: address('wiki') }],
    skills: [{ name: 'far', source: { type: 'registry', registry: address('registry') } }],
    repository: { url: address('git') },
    web: { search: { kind: 'searxng', base_url: address('search') } },
    channels: [{ kind: 'matrix', base_url: address('matrix'), token: 'the-token-of-matrix' }],
    setup: `pip install --index-url ${address('index')} tea`,
  };
  await stack.apply(file);
  const stored = await teamDefinition(stack.bus, 'masked');
  const { stdout: yaml } = await terminal().run(['get', 'team', 'masked']);
  expect(yaml).not.toMatch(/the-(password|key|token)|sealed:/);

  await api.send('PUT', '/v1/teams/masked', await definitionOf('masked'));
  expect((await terminal({ 'team.yaml': yaml }).run(['apply', '-f', 'team.yaml'])).stdout).toBe(
    'Nothing has changed.',
  );
  expect(await teamDefinition(stack.bus, 'masked')).toEqual(stored);
});

test('a provider and an MCP server are written, used, listed and deleted on their own, and no reply or record shows their keys', async () => {
  const { entry } = await mcpServer({ close: { run: () => says('Closed') } });
  const provider = await api.send<ProviderView>('PUT', '/v1/providers/house', {
    base_url: stack.model.url,
    api_key: 'the-key-of-the-house',
  });
  expect(provider).toMatchObject({
    team: 'manager',
    origin: 'api',
    version: 1,
    definition: { api_key: '(kept)' },
  });
  await api.send('PUT', '/v1/providers/house', { ...provider.definition, timeout: '1m' });
  await stack.apply({
    name: 'users',
    ...{ agents: [{ name: 'user', model: 'house/fake', allowed_tools: ['tracker__*'] }] },
  });
  await api.send('PUT', '/v1/mcp-servers/tracker?team=users', entry);
  await expect(api.send('PUT', '/v1/mcp-servers/empty', {})).rejects.toThrow(
    /400.*either a url or a command/,
  );

  expect((await api.finish('Close it', { team: 'users' })).answer).toBe('Heard: Closed');
  expect(stack.model.of('user')[0]?.headers.authorization).toBe('Bearer the-key-of-the-house');
  const lists = JSON.stringify([await api.get('/v1/providers'), await api.get('/v1/mcp-servers')]);
  expect(lists).toMatch(/"house".*"tracker"/);
  expect(
    lists + (await storedRecords()) + JSON.stringify(await stack.bus.log(SYSTEM, '0', 10_000)),
  ).not.toMatch(/the-key-of-the-(house|tracker)/);

  expect(await dependentsOf('/v1/providers/house')).toContain('agent user loses provider "house"');
  await api.send('DELETE', '/v1/providers/house');
  await api.send('DELETE', '/v1/mcp-servers/tracker?team=users');
  await expect(api.get('/v1/providers/house')).rejects.toThrow('404');
  expect(await api.get('/v1/agents/user')).toMatchObject({ allowed_tools: [] });
});
