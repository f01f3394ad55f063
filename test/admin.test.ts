// The models play scripts, so these tests prove the runtime and not the answers.
import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import {
  SYSTEM,
  type AgentView,
  type Applied,
  type ContextFile,
  type ConversationView,
  type RunView,
  type ScheduleView,
  type SystemView,
  type TaskView,
  type TeamView,
} from '@convoke/contracts';
import { call, fakeTelegram, hang, httpError, latch, until, type Asked } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { chatting } from './chat/chatting';
import { Client, TOKEN } from './support/client';
import { Terminal } from './support/command';
import { after, createTask, delegate, write } from './support/plays';
import { openSocket, socketTo } from './support/socket';
import { FOR_LIVE_FEED, LEAD, Stack, teamOf } from './support/stack';
import { keysOf } from './support/stored';

const summoner = ({ task }: Asked) =>
  `\`\`\`markdown\n# ${/its (\w+\.md)/.exec(task)?.[1]} of ${/called "([^"]+)"/.exec(task)?.[1]}\n\`\`\``;
const newAgent = (api: Client, agent_key: string, fields: object = {}) =>
  api.post<AgentView>('/v1/agents', { agent_key, provider: 'vllm', model: 'org/fake', ...fields });
const statusOf = (api: Client, key: string, wanted: string) =>
  until(`${key} is ${wanted}`, async () =>
    [await api.get<AgentView>(`/v1/agents/${key}`)].find(({ status }) => status === wanted),
  );
const filesOf = async (api: Client, key: string) =>
  Object.fromEntries(
    (await api.get<{ files: ContextFile[] }>(`/v1/agents/${key}/files`)).files.map(({ name, content }) => [
      name,
      content,
    ]),
  );

test('agents are summoned, made a team over the socket, and chatted with, and they outlive the team', async () => {
  const { api, model } = await Stack.start(
    [],
    {
      summoner,
      lead: [[delegate('researcher'), delegate('coder')], 'Both are in.'],
      researcher: ['Found.'],
      coder: ['Coded.'],
    },
    FOR_LIVE_FEED,
  );
  for (const key of ['researcher', 'coder'])
    expect(
      await newAgent(api, key, {
        agent_type: 'predefined',
        other_config: { description: `Does the ${key}'s work.` },
      }),
    ).toMatchObject({ status: 'summoning', model: 'org/fake' });
  expect(await newAgent(api, 'lead', { agent_type: 'open' })).toMatchObject({ status: 'active' });
  await expect(newAgent(api, 'coder')).rejects.toThrow('409');
  await Promise.all(['researcher', 'coder'].map((key) => statusOf(api, key, 'active')));
  expect(await filesOf(api, 'coder')).toEqual({
    'SOUL.md': '# SOUL.md of coder\n',
    'IDENTITY.md': '# IDENTITY.md of coder\n',
  });

  const { ask, frames, events } = await socketTo(api);
  expect((await ask('teams.list')).error?.code).toBe('UNAUTHORIZED');
  expect((await ask('connect', { token: 'wrong' })).error?.code).toBe('UNAUTHORIZED');
  expect((await ask('connect', { token: TOKEN, user_id: 'admin' })).payload).toMatchObject({
    protocol: 3,
    role: 'admin',
  });
  expect(
    (await ask('teams.create', { name: 'Wrong', lead: 'coder', members: ['lead'] })).error?.message,
  ).toContain('cannot delegate to open agents');
  const teamId = (
    (
      await ask('teams.create', {
        name: 'Assistant Team',
        lead: 'lead',
        members: ['researcher', 'coder'],
        description: 'Helps.',
      })
    ).payload.team as TeamView
  ).id;
  expect((await filesOf(api, 'lead'))['TEAM.md']).toMatch(/researcher[^]*coder/);

  expect((await ask('chat.send', { agentId: 'lead', message: 'Go', stream: true })).payload.content).toBe(
    'Both are in.',
  );
  await until('the answer is announced', () =>
    frames.some(({ payload }) => payload?.type === 'run.completed'),
  );
  expect(frames.flatMap(({ payload }) => (payload?.type === 'chunk' ? [payload.content] : [])).join('')).toBe(
    'Both are in.',
  );
  expect(events()).toEqual(
    expect.arrayContaining([
      'team.created',
      'team.task.created',
      'team.task.assigned',
      'team.task.completed',
      'delegation.completed',
    ]),
  );
  expect(model.of('coder')[0]?.all).toContain('# SOUL.md of coder');
  expect((await ask('teams.tasks.list', { teamId, status: 'completed' })).payload).toMatchObject({
    count: 2,
    tasks: [{ result: 'Found.' }, { result: 'Coded.' }],
  });

  for (const [method, params, named] of [
    ['teams.update', { settings: { workspace_quota_mb: 5 } }, 'settings.workspace_quota_mb'],
    ['teams.update', { settings: { notifications: { failed: false } } }, 'notifications.failed'],
    ['teams.update', { settings: { escalation_mode: 'fail_task' } }, 'escalation_mode'],
    ['teams.update', { name: 'Another' }, 'renamed'],
    ['teams.members.add', { agent: 'coder', role: 'lead' }, 'role'],
    ['teams.tasks.create', { subject: 'Hurry', priority: 9 }, 'priority'],
  ] as const)
    expect((await ask(method, { teamId, ...params })).error?.message).toContain(named);
  const settings = { progress_notifications: true, escalation_mode: 'leader', deny_channels: [] };
  expect((await ask('teams.update', { teamId, settings, colour: 'red' })).payload.warnings).toEqual([
    'This method has no parameter colour.',
  ]);
  const member = await api.human('ann', { reach: { teams: ['assistant team'] } });
  for (const client of [api, member])
    for (const path of ['Assistant%20Team', teamId, `${teamId}/.well-known/agent-card.json`])
      expect(await client.get(`/v1/teams/${path}`)).toMatchObject({ name: 'Assistant Team' });
  const stranger = await api.human('eve', { reach: { workers: ['coder'] } });
  await expect(stranger.get(`/v1/teams/${teamId}`)).rejects.toThrow(new RegExp(`403.*${teamId}`));
  expect(await api.get(`/v1/teams/${teamId}`)).toMatchObject({ progress: 'leader' });
  await expect(newAgent(api, 'big', { context_window: 9, memory_config: null })).rejects.toThrow(
    /"context_window is not kept here\. [^.]*\."/,
  );
  await expect(api.send('PUT', '/v1/agents/coder', { other_config: { max_tokens: 9 } })).rejects.toThrow(
    'other_config.max_tokens',
  );
  await api.send('PUT', '/v1/agents/coder', await api.get('/v1/agents/coder'));

  await ask('teams.members.remove', { teamId, agentId: 'coder' });
  expect((await filesOf(api, 'lead'))['TEAM.md']).not.toContain('coder');
  await ask('teams.delete', { teamId });
  expect(await api.get('/v1/agents/researcher')).toMatchObject({ team: null, status: 'active' });
});

test('an answer that needs approval reaches the socket only once it is approved', async () => {
  const team = teamOf(['solo'], { policies: { require_approval_for_messages: true } });
  const { api } = await Stack.start(team, { solo: ['The secret plan'] }, FOR_LIVE_FEED);
  const { ask, frames, events } = await socketTo(api, { Authorization: `Bearer ${TOKEN}` });
  const answered = ask('chat.send', { agentId: 'solo', message: 'Go', stream: true });
  await until('it asks', () => events().includes('exec.approval.requested'));
  expect(events()).not.toContain('chat');
  await ask('exec.approval.approve', {
    id: frames.find(({ event }) => event === 'exec.approval.requested')?.payload.id,
  });
  expect((await answered).payload.content).toBe('The secret plan');
});

test('over the socket a task is created, commented on and approved, and each method and event keeps to role and reach', async () => {
  const team = teamOf([LEAD, 'worker'], { approvals: [{ tool: 'write_file' }] });
  const { api } = await Stack.start(
    [team, teamOf(['other'], { name: 'other' })],
    {
      lead: () => 'Reported.',
      worker: ({ step, all }) => (step === 0 ? write('a.txt') : all.includes('Wrote') ? 'Done.' : 'Noted.'),
    },
    FOR_LIVE_FEED,
  );
  const outsider = await socketTo(api, {
    Authorization: `Bearer ${(await api.human('eve', { role: 'viewer', reach: { teams: ['other'] } })).token}`,
  });
  expect((await outsider.ask('teams.list')).payload.count).toBe(1);
  const { ask, events } = await socketTo(api, { Authorization: `Bearer ${TOKEN}` });
  const { id: taskId } = (
    await ask('teams.tasks.create', { teamId: 'team', subject: 'Write it', assignTo: 'worker' })
  ).payload.task as TaskView;
  const task = { teamId: 'team', taskId };
  await until('it asks', () => events().includes('exec.approval.requested'));
  await ask('teams.tasks.comment', { ...task, content: 'Be brief' });
  for (const method of [
    'teams.tasks.get',
    'teams.tasks.approve',
    'teams.get',
    'teams.delete',
    'teams.scopes',
  ])
    expect((await outsider.ask(method, task)).error?.code).toBe('UNAUTHORIZED');
  expect((await ask('teams.tasks.approve', task)).ok).toBe(true);
  await until('it is done', () => events().includes('team.task.completed'));
  expect((await ask('teams.tasks.get', task)).payload).toMatchObject({
    task: { status: 'completed' },
    comments: [{ content: 'Be brief' }],
    attachments: [{ path: 'a.txt' }],
  });
  expect([outsider.events(), (await outsider.ask('exec.approval.list')).payload]).toEqual([
    [],
    { pending: [] },
  ]);
});

test('a summoning that fails shows why and can be retried, and an open agent keeps its context for each user', async () => {
  let broke = true;
  const { api } = await Stack.start([], {
    summoner: (asked) => (broke ? httpError(402, { message: 'No credit' }) : summoner(asked)),
    helper: ({ all }) => /I like \w+/.exec(all)?.[0] ?? 'Nothing.',
  });
  await newAgent(api, 'poet', { description: 'Rhymes.' });
  expect((await statusOf(api, 'poet', 'summon_failed')).status_reason).toContain('No credit');
  broke = false;
  await api.post('/v1/agents/poet/summon');
  await statusOf(api, 'poet', 'active');

  await newAgent(api, 'helper', { agent_type: 'open' });
  const ann = await api.human('ann');
  await ann.send('PUT', '/v1/agents/helper/files/USER.md', { content: 'I like tea' });
  await expect(ann.send('PUT', '/v1/agents/poet/files/SOUL.md', { content: '' })).rejects.toThrow('403');
  const answers = await Promise.all(
    [ann, api].map(
      async (client) => (await client.finish('Hello', { team: undefined, agent: 'helper' })).answer,
    ),
  );
  expect(answers).toEqual(['I like tea', 'Nothing.']);
  expect(await api.get('/v1/links')).toMatchObject({
    links: [{ from: 'manager', to: 'poet', max_concurrent: 3 }],
  });
});

test('agents made at once all exist, and the default model is stored only once it has answered', async () => {
  const { api, model } = await Stack.start(
    [],
    { assistant: [call('greet', { name: 'Ada' })], manager: ['Hello.'] },
    { key: 'the-key-of-the-model', env: { CONVOKE_MODEL: '' } },
  );
  await Promise.all(['a', 'b', 'c', 'd', 'e', 'f'].map((agent_key) => api.post('/v1/agents', { agent_key })));
  expect((await api.get<{ agents: AgentView[] }>('/v1/agents')).agents).toHaveLength(7);
  const choose = (api_key: string) =>
    api.send('PUT', '/v1/model', { model: 'mine/fake', base_url: model.url, api_key });
  await expect(choose('a-wrong-key-of-the-model')).rejects.toThrow('answered 401');
  expect((await api.get<SystemView>('/v1/system')).model).toBeNull();
  await choose('the-key-of-the-model');

  const { definition } = await api.get<{ definition: { name: string } }>('/v1/teams/manager');
  expect(definition).toMatchObject({ models: { providers: { mine: { api_key: '(kept)' } } } });
  await api.send('PUT', '/v1/teams/manager', definition);
  expect((await api.finish('Hi', { team: undefined })).answer).toBe('Hello.');
  expect(await api.get('/v1/usage')).toMatchObject({ usage: [{ team: null, runs: 1, output_tokens: 20 }] });
});

test('apply takes resources of both versions and shapes, shows a difference without storing it, and stores nothing of a wrong file', async () => {
  const { api } = await Stack.start([], {});
  const resource = (kind: string, name: string, spec: string, version = 'agentteams.io') =>
    `apiVersion: ${version}/v1beta1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec: {${spec}}\n`;
  const documents = [
    resource(
      'Worker',
      'ada',
      'model: fake, modelProvider: vllm, soul: Be exact., mcpServers: [{name: git, url: "https://git.example/mcp"}]',
    ),
    resource('Worker', 'boss', 'model: qwen-plus'),
    resource('Team', 'alpha', 'workerMembers: [{name: boss, role: team_leader}, {name: ada}]'),
    resource(
      'Team',
      'beta',
      'leader: {name: chief, heartbeat: {every: 30m}}, workers: [{name: bo, state: Stopped}]',
      'hiclaw.io',
    ),
    resource('Human', 'john', 'displayName: John, permissionLevel: 2, accessibleTeams: [alpha]'),
    resource('Manager', 'default', 'model: vllm/fake'),
  ];
  const files = {
    'all.yaml': `\uFEFF${documents.join('---\n')}---\n`.replaceAll('\n', '\r\n'),
    'wrong.yaml': [
      resource('Worker', 'eve', ''),
      resource('Team', 'gamma', 'workerMembers: [{name: eve}]'),
    ].join('---\n'),
    'config.json': JSON.stringify({ bindings: [{ agentId: 'boss', match: { channel: 'telegram' } }] }),
    'alpha.yaml': documents[2] ?? '',
    'bare.yaml': resource('Worker', 'ada', ''),
    'rivals.yaml': ['one', 'two']
      .map((name) => resource('Worker', name, `mcpServers: [{name: wiki, url: "https://${name}.example"}]`))
      .join('---\n'),
  };
  const terminal = new Terminal(files, { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN });
  const dry = await terminal.run(['apply', '-f', 'all.yaml', '--dry-run']);
  expect(dry.stdout).toMatch(/team alpha: would be created[^]*\+ +SOUL\.md: Be exact\./);
  expect(dry.stderr).toMatch(
    /ignored: heartbeat[^]*ignored: displayName[^]*"qwen-plus" names no provider, and is called as vllm\/qwen-plus/,
  );
  expect((await terminal.run(['apply', '-f', 'wrong.yaml'])).stderr).toContain(
    'Document 2: team "gamma" needs exactly one leader',
  );
  expect(await api.get('/v1/teams')).toMatchObject({ teams: [] });

  const { changes } = await terminal.json<Applied>('apply', '-f', 'all.yaml');
  expect(await api.as(changes.at(-1)?.token ?? '').get('/v1/teams')).toMatchObject({
    teams: [{ name: 'alpha', lead: 'boss' }],
  });
  expect(await terminal.json('apply', '-f', 'all.yaml')).toMatchObject({
    changes: [{ action: 'unchanged' }],
  });
  expect(await terminal.json('get', 'team', 'alpha')).toMatchObject({
    mcp_servers: [{ name: 'git' }],
    agents: [{ role: 'lead' }, { allowed_tools: ['git__*'] }],
  });

  await api.send('PUT', '/v1/channels/bot', { kind: 'telegram', enabled: false });
  await terminal.run(['apply', '-f', 'config.json']);
  expect(await api.get('/v1/channels')).toMatchObject({ channels: [{ team: 'alpha' }] });
  await terminal.run(['delete', '-f', 'alpha.yaml']);
  expect((await terminal.run(['get', 'wk'])).stdout).toMatch(
    /^ada +predefined[^]*^bo +beta +predefined +inactive/m,
  );

  expect((await terminal.run(['delete', 'manager'])).stderr).toContain('Delete them first: boss, ada');
  expect((await terminal.run(['delete', 'team', 'nosuch', '--dry-run'])).stderr).toContain(
    'no team "nosuch"',
  );
  expect((await terminal.run(['delete', 'team', 'beta', '-f', 'alpha.yaml'])).stderr).toContain('not both');
  expect((await terminal.run(['apply', '-f', 'rivals.yaml'])).stderr).toContain(
    'give different addresses to MCP server "wiki"',
  );
  expect((await terminal.run(['apply', '-f', 'bare.yaml'])).stderr).toContain('does not name: SOUL.md');
  await terminal.run(['apply', '-f', 'all.yaml']);
  await terminal.run(['delete', '-f', 'all.yaml']);
  expect((await terminal.run(['get', 'wk'])).stdout).not.toMatch(/^(ada|boss) /m);
});

test('a schedule starts one run for each time under two managers, skips an overlap, and sends its result to its chat', async () => {
  const slow = latch();
  const { stack, chat, hears } = await chatting(() => fakeTelegram('polling'), {
    solo: [after(slow.opened, 'The digest')],
  });
  const { api } = stack;
  await stack.add('manager', 'second');
  const put = (fields: object) =>
    api.send('PUT', '/v1/schedules/digest', {
      cron: '* * * * * *',
      team: 'team',
      task: 'Sum up',
      deliver_to: { channel: 'chat', chat: chat.ids.ann },
      ...fields,
    });
  await expect(put({ time_zone: 'Mars/Olympus' })).rejects.toThrow('400');
  await put({});
  await until(
    'a time is left out',
    async () =>
      (await api.get<{ schedules: ScheduleView[] }>('/v1/schedules')).schedules[0]?.last?.outcome ===
      'overlapped',
  );
  expect((await api.get<{ runs: RunView[] }>('/v1/runs')).runs).toHaveLength(1);
  await put({ on_overlap: 'allow' });
  await until('more have started', () => stack.model.requests.length >= 3);
  await api.send('DELETE', '/v1/schedules/digest');
  slow.open();
  await hears('ann', 'The digest');
  const times = (await stack.events(SYSTEM, 'schedule.fired')).map(({ due_at }) => due_at);
  expect(new Set(times).size).toBe(times.length);
});

test('tasks are stopped, retried and deleted in bulk but never completed, and the feed tells of each', async () => {
  const { api } = await Stack.start(
    teamOf([LEAD, 'worker']),
    {
      lead: ({ step }) => (step === 0 ? [createTask('One', 'worker'), createTask('Two', 'worker')] : hang),
      worker: [hang],
    },
    FOR_LIVE_FEED,
  );
  const feed = (await api.fetch('GET', '/v1/events')).body as ReadableStream<Uint8Array>;
  let heard = '';
  feed
    .pipeTo(new WritableStream({ write: (chunk) => void (heard += Buffer.from(chunk).toString()) }))
    .catch(() => {});
  const run_id = await api.start();
  const { tasks: made } = await api.until(
    run_id,
    'both are at work',
    ({ tasks: all }) => all.filter(({ status }) => status === 'in_progress').length === 2,
  );
  const [one, two] = made.map(({ id }) => ({ run_id, id }));
  const bulk = (action: string, ...chosen: unknown[]) =>
    api.post('/v1/tasks/bulk', { action, tasks: chosen });
  expect(await bulk('cancel', one)).toEqual({ done: 1, refused: [] });
  expect(await bulk('retry', one, two)).toMatchObject({
    done: 1,
    refused: [{ ...two, reason: expect.stringContaining('in_progress') }],
  });

  const setTo = (status: string) => api.post('/v1/tasks/bulk', { status, tasks: [one, two, two] });
  const statuses = async () =>
    (await api.get<RunView>(`/v1/runs/${run_id}`)).tasks.map(({ status }) => status);
  const unchecked = expect.stringContaining('passes its checks');
  expect(await setTo('completed')).toEqual({
    done: 0,
    refused: [one, two].map((task) => ({ ...task, reason: unchecked })),
  });
  await expect(
    api.post('/v1/tasks/bulk', { status: 'failed', action: 'retry', tasks: [one] }),
  ).rejects.toThrow('either');
  expect(await setTo('blocked')).toEqual({ done: 2, refused: [] });
  expect(await statuses()).toEqual(['blocked', 'blocked']);
  const order = { teamId: 'team', taskIds: [one?.id, 'task-00000-9', two?.id] };
  const refused = [{ id: 'task-00000-9', reason: expect.stringContaining('no task') }];
  const viewer = await openSocket(await api.human('vera', { role: 'viewer' }));
  expect((await viewer.ask('teams.tasks.delete-bulk', order)).error?.code).toBe('UNAUTHORIZED');
  const { ask } = await openSocket(api);
  expect((await ask('teams.tasks.update-bulk', { ...order, status: 'failed' })).payload).toEqual({
    done: 2,
    refused,
  });
  expect(await statuses()).toEqual(['failed', 'failed']);
  expect(await setTo('pending')).toEqual({ done: 2, refused: [] });
  const listed = async (scope: object) =>
    (await ask('teams.tasks.list', { teamId: 'team', ...scope })).payload.count;
  expect([
    await listed({ channel: 'api' }),
    await listed({ channel: 'chat' }),
    await listed({ chatId: 'other' }),
  ]).toEqual([2, 0, 0]);
  expect(
    (await ask('teams.tasks.delete-bulk', { ...order, taskIds: order.taskIds.slice(1) })).payload,
  ).toEqual({ deleted: 1, refused });
  expect(await api.get('/v1/tasks?team=team')).toMatchObject({ tasks: [{ ...one, title: 'One' }] });
  await until('the feed has it', () => heard.includes('event: task.deleted'));
  await api.post(`/v1/runs/${run_id}/cancel`);
});

test("a deleted conversation leaves no word of itself in Redis or among the files, and another's is untouched", async () => {
  const stack = await Stack.start(teamOf([LEAD, 'worker'], { memory: { scope: 'team' } }), {
    lead: ({ news }) => (news.includes('completed task') ? 'Done.' : delegate('worker', news.split('\n')[0])),
    worker: [({ task }) => write('note.txt', task), 'Written.'],
  });
  const { api, bus, env } = stack;
  const kept = await api.finish('Keep this', { conversation: 'other' });
  for (const task of ['Zanzibar one', 'Zanzibar two'])
    await stack.quiet((await api.finish(task, { conversation: 'mine' })).id);
  const { conversations } = await api.get<{ conversations: ConversationView[] }>('/v1/conversations');
  const path = `/v1/conversations/${conversations[0]?.id}`;
  await expect((await api.human('eve')).send('DELETE', path)).rejects.toThrow('403');

  async function traces(): Promise<number> {
    const { redis } = bus;
    const readers: Record<string, (key: string) => Promise<unknown>> = {
      hash: (key) => redis.hgetall(key),
      list: (key) => redis.lrange(key, 0, -1),
      stream: (key) => redis.xrange(key, '-', '+'),
    };
    const stored = await Promise.all(
      (await keysOf(bus)).map(
        async (key) => JSON.stringify(await readers[await redis.type(key)]?.(key)) ?? '',
      ),
    );
    const files = (
      await readdir(`${env.CONVOKE_HOME}/blobs`, { recursive: true, withFileTypes: true })
    ).filter((each) => each.isFile());
    return [...stored, ...files.map((each) => readFileSync(join(each.parentPath, each.name), 'utf8'))].filter(
      (text) => text.includes('Zanzibar'),
    ).length;
  }
  expect(await traces()).toBeGreaterThan(5);
  await api.send('DELETE', path);
  expect([await traces(), await api.file(kept.id, 'note.txt')]).toEqual([
    0,
    expect.stringContaining('Keep this'),
  ]);
  await api.send('DELETE', `/v1/teams/team/memory/${kept.id}`);
  expect(await api.get('/v1/teams/team/memory')).toMatchObject({ entries: [] });
});

test('an entry that cannot be read is set aside where an administrator sees it, and can be dismissed', async () => {
  const { api, bus, logs } = await Stack.start([], {});
  await bus.redis.xadd(bus.keys.stream(0, 'manager'), '*', 'event', 'nonsense');
  const { id } = await until(
    'it is set aside',
    async () => (await api.get<{ entries: { id: string }[] }>('/v1/set-aside')).entries[0],
  );
  await expect(api.post(`/v1/set-aside/${id}/retry`)).rejects.toThrow('409');
  await api.send('DELETE', `/v1/set-aside/${id}`);
  expect(await api.get('/v1/set-aside')).toMatchObject({ entries: [] });
  expect(logs.splice(0).join()).toContain('Set a stream entry aside');
});

test('a sign-in code works once, and its session ends with the token behind it', async () => {
  const { api } = await Stack.start([], {});
  const { code } = await (await api.human('ann')).post<{ code: string }>('/v1/sign-in-codes');
  await expect(api.as(code).get('/v1/me')).rejects.toThrow('401');
  const session = api.as((await api.as(null).post<{ token: string }>('/sign-in', { code })).token);
  await expect(api.as(null).post('/sign-in', { code })).rejects.toThrow('401');
  expect(await session.get('/v1/me')).toMatchObject({ name: 'ann' });
  await api.send('DELETE', '/v1/humans/ann/token');
  await expect(session.get('/v1/me')).rejects.toThrow('401');
});

test('a request with `wait` is answered when its run ends or needs a human, or the time is up', async () => {
  const answer = latch();
  const team = teamOf(['solo'], { policies: { require_approval_for_messages: true } });
  const { api } = await Stack.start(team, { solo: [after(answer.opened, 'Hello.')] });
  const { id, status } = await api.post<RunView>('/v1/runs?wait=1', { team: 'team', task: 'Greet.' });
  expect(status).toBe('running');

  const asking = api.get<RunView>(`/v1/runs/${id}?wait=60`);
  answer.open();
  expect((await asking).status).toBe('waiting_approval');
  await api.decide(await api.pending(id));
  await api.ended(id);
  expect(await api.get(`/v1/runs/${id}?wait=300`)).toMatchObject({ status: 'completed', answer: 'Hello.' });
  expect((await api.fetch('GET', `/v1/runs/${id}?wait=301`)).status).toBe(400);
});

test('a kept credential stays with its channel when another is deleted, and a doubt is refused', async () => {
  const channel = (kind: string, token: string) => ({ kind, token, enabled: false });
  const { api } = await Stack.start(teamOf(['solo']), {});
  const put = (...channels: object[]) =>
    api.send('PUT', '/v1/teams/bots', { name: 'bots', agents: [{ name: 'bot' }], channels });

  await put(channel('telegram', 'the-token-for-telegram'), channel('discord', 'the-token-for-discord'));
  await put(channel('discord', '(kept)'));
  await expect(put({ ...channel('discord', '(kept)'), base_url: api.url })).rejects.toThrow(
    'channels.0.token: The address has changed',
  );
  await expect(put(channel('telegram', '(kept)'))).rejects.toThrow('no credential is stored');
  await expect(put({ token: 'a-token' })).rejects.toThrow('kind is required: one of');
});

test('an agent is addressed by its key, by a channel and as a model, also once it leads a team', async () => {
  const { stack, chat, hears } = await chatting(() => fakeTelegram('polling'), {
    chief: () => 'Chief here.',
  });
  const { api } = stack;
  const complete = (model: string) =>
    api.post('/v1/chat/completions', { model, messages: [{ role: 'user', content: 'Who is there?' }] });
  const reply = { choices: [{ message: { content: 'Chief here.' } }] };
  await expect(api.post('/v1/agents', { agent_key: 'chief', budget_monthly_cents: 5 })).rejects.toThrow(
    'is not enforced here',
  );
  await api.post('/v1/agents', { agent_key: 'chief' });
  expect(await complete('agent:chief')).toMatchObject(reply);
  await api.send('PUT', '/v1/channels/chat', { ...chat.channel, agent: 'chief', allow_from: [chat.ids.ann] });

  await api.post('/v1/teams', { name: 'crew', lead: 'chief', members: [] });
  expect(await complete('goclaw:chief')).toMatchObject(reply);
  await chat.say({ from: 'ann', text: 'Who is there?' });
  await hears('ann', 'Chief here.');
});
