// The models play scripts, so these tests prove the runtime and not the answers.
import type {
  Approval,
  ConversationView,
  FileView,
  MemoryEntry,
  RunView,
  UsageRow,
} from '@convoke/contracts';
import { call, until, type Asked } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach, type Client } from '../support/client';
import { delegate, write } from '../support/plays';
import { openSocket, openStream } from '../support/socket';
import { FOR_LIVE_FEED, LEAD, Stack, teamOf } from '../support/stack';

/** It is in Ana's requests, files, tasks, questions and answers, and in the name of her conversation. */
const SECRET = 'zanzibar';
const RPC = {
  Accept: 'application/json, text/event-stream',
  'Content-Type': 'application/json',
  'A2A-Version': '1.0',
};

const teamWith = (rest: object = {}) => teamOf([LEAD, 'worker'], { memory: { scope: 'team' }, ...rest });

function lead({ step, news }: Asked) {
  if (step === 0 && news.includes('RECALL')) return call('recall', { query: '' });
  if (step === 0 && news.includes('PONDER')) return delegate('worker', `Ask about ${SECRET}`);
  if (step === 0 && news.includes('PLAN')) return delegate('worker', `Draft ${SECRET}`);
  return `Heard: ${news}`;
}

/** Ana has one run that has ended, and one whose worker waits for her answer. */
async function anaAtWork(rest: object = {}) {
  const stack = await Stack.start(
    teamWith(rest),
    {
      lead,
      worker: ({ task, step }) => {
        if (!task.includes(SECRET)) return 'Done.';
        if (step > 0) return `Drafted ${SECRET}.`;
        return task.includes('Ask')
          ? call('ask_human', { question: `Why ${SECRET}?` })
          : [write(`${SECRET}.txt`, SECRET), write('draft.txt', SECRET)];
      },
    },
    FOR_LIVE_FEED,
  );
  const ana = await stack.api.human('ana');
  async function work() {
    const ended = await ana.finish(`PLAN ${SECRET}`, {
      conversation: SECRET,
      ...attach({ 'notes.txt': SECRET }),
    });
    const id = await ana.start(`PONDER ${SECRET}`, { conversation: `${SECRET}-2` });
    const question = await ana.pending(id);
    await Promise.all([stack.quiet(id), stack.quiet(ended.id)]);
    const { conversations } = await ana.get<{ conversations: ConversationView[] }>('/v1/conversations');
    return { ended, live: await ana.run(id), question, conversation: conversations[0]?.id as string };
  }
  return { stack, api: stack.api, ana, work };
}
type Work = Awaited<ReturnType<Awaited<ReturnType<typeof anaAtWork>>['work']>>;

interface Operation {
  description: string;
  parameters: { name: string; in: string }[];
}

async function routesOf(api: Client) {
  const { paths } = await api.get<{ paths: Record<string, Record<string, Operation>> }>('/openapi.json');
  return Object.entries(paths).flatMap(([pattern, methods]) =>
    Object.entries(methods).map(([method, { description }]) => ({
      name: `${method.toUpperCase()} ${pattern}`,
      method: method.toUpperCase(),
      pattern,
      forAdmins: description.includes('role admin'),
      isAnas: /\{(run|approval)\}|conversations\/\{/.test(pattern),
    })),
  );
}
type Route = Awaited<ReturnType<typeof routesOf>>[number];

/** A route with a parameter that is not named here fails the test, until someone has thought about it. */
function pathOf({ name, pattern, forAdmins }: Route, run: RunView, { question, conversation }: Work): string {
  const values: Record<string, string | undefined> = {
    run: run.id,
    entry: run.id,
    task: run.tasks[0]?.id,
    approval: question.id,
    id: conversation,
    team: 'team',
    agent: 'lead',
    actor: 'top',
    path: pattern.includes('/changes/') ? 'draft.txt' : 'notes.txt',
    name: 'NOTES.md',
    // Her real responses are tried with the Responses API's own tests.
    response: 'resp_none',
  };
  return pattern.replace(/\{(\w+)\}/g, (_, key: string) => {
    if (!values[key] && !forAdmins) throw new Error(`Say what {${key}} is in ${name}`);
    return values[key] ?? 'nothing';
  });
}

/** What a second person sends to each route that writes, and whose path names nothing of Ana's. A new one must be added. */
function bodiesOf(route: Route, run: RunView, { question }: Work): object[] {
  if (route.method === 'GET' || route.method === 'DELETE' || route.forAdmins) return [{}];
  if (route.name === 'PATCH /v1/conversations/{id}') return [{ title: 'Mine now' }];
  if (route.name === 'POST /v1/runs/{run}/review') return [{ summary: 'Mine now' }];
  if (route.isAnas) return [{}, { text: 'Mine now' }];
  const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
  const tool = (name: string, args: object) =>
    rpc('tools/call', { name, arguments: { run_id: run.id, wait_seconds: 0, ...args } });
  const message = { messageId: run.id, role: 'ROLE_USER', taskId: run.id, parts: [{ text: 'Mine now' }] };
  const bodies: Record<string, object[] | undefined> = {
    'POST /v1/runs': [{ team: 'team', task: 'RECALL', conversation: 'mine', memory_of: run.conversation }],
    'POST /v1/tasks/bulk': ['cancel', 'retry', 'delete'].map((action) => ({
      action,
      tasks: [{ run_id: run.id, id: run.tasks[0]?.id }],
    })),
    'POST /v1/chat/completions': [{ model: 'team', messages: [{ role: 'user', content: 'RECALL' }] }],
    'POST /v1/responses': [{ model: 'team', input: 'RECALL' }],
    'POST /v1/responses/{response}/cancel': [{}],
    'POST /v1/mcp': [
      tool('get_run', {}),
      tool('read_run_file', { path: 'notes.txt' }),
      tool('answer_question', { question_id: question.id, answer: 'Mine now' }),
      tool('cancel_run', {}),
    ],
    'POST /v1/teams/{team}/a2a': [
      ...['GetTask', 'SubscribeToTask', 'CancelTask'].map((method) => rpc(method, { id: run.id })),
      rpc('ListTasks', { includeArtifacts: true }),
      rpc('SendMessage', { message }),
    ],
    'POST /v1/sign-in-codes': [{}],
    'PATCH /v1/teams/{team}/memory/{entry}': [{ outcome: 'Mine now' }],
    'POST /v1/inbox/dismiss': [{ until: run.created_at }],
    'PUT /v1/agents/{agent}/files/{name}': [{ content: 'Mine' }],
  };
  const found = bodies[route.name];
  if (!found) throw new Error(`Say how a second person would use ${route.name} on Ana's run`);
  return found;
}

/** The socket's methods ignore what they do not take, so each gets every name for what is Ana's. */
const paramsOf = (run: RunView, { question }: Work) => ({
  teamId: 'team',
  team_id: 'team',
  taskId: run.tasks[0]?.id,
  taskIds: [run.tasks[0]?.id],
  runId: run.id,
  id: question.id,
  status: 'all',
  content: 'Mine now',
  agent: 'worker',
  name: 'another',
  agentId: 'lead',
  message: 'RECALL',
  subject: 'A task of my own',
});

test('no route, stream or socket method shows or changes a conversation for a second person of any role', async () => {
  const { stack, api, ana, work } = await anaAtWork();
  const people = await Promise.all(
    [
      { name: 'vera', role: 'viewer' },
      { name: 'otto', role: 'operator' },
      { name: 'wendy', role: 'operator', reach: { workers: ['worker'] } },
    ].map(async ({ name, ...fields }) => {
      const client = await api.human(name, fields);
      return { name, client, feed: await openStream(client, '/v1/events'), socket: await openSocket(client) };
    }),
  );
  const [ownFeed, ownSocket] = [await openStream(ana, '/v1/events'), await openSocket(ana)];
  const anas = await work();
  const runs = [anas.ended, anas.live];
  const logs = () => Promise.all(runs.map(({ id }) => stack.bus.log(id, '0', 10_000)));
  const before = await logs();
  const prompts = stack.model.requests.length;
  const routes = (await routesOf(api)).filter(({ name }) => name !== 'GET /v1/events');

  const faults: string[] = [];
  for (const { name, client, socket } of people) {
    const check = (door: string, sent: unknown, reply: string) => {
      const leaks = [SECRET, ...runs.map(({ id }) => id)].filter(
        (each) => reply.includes(each) && (each === SECRET || !JSON.stringify(sent).includes(each)),
      );
      if (leaks.length > 0) faults.push(`${door} shows ${leaks.join(', ')} to ${name}`);
    };
    for (const run of runs) {
      for (const route of routes) {
        const path = pathOf(route, run, anas);
        const isList = route.method === 'GET' && !route.isAnas;
        for (const url of isList
          ? [
              path,
              `${path}?all=true&team=team&run=${run.id}&scope=team&lead=lead`,
              `${path}?all=true&query=${SECRET.slice(0, 5)}&requested_by=ana&limit=1`,
              `${path}?scope=conversation&lead=lead&conversation_id=${anas.conversation}`,
            ]
          : [path])
          for (const body of bodiesOf(route, run, anas)) {
            const response = await client.fetch(
              route.method,
              url,
              route.method === 'GET' ? undefined : body,
              RPC,
            );
            const mustRefuse = route.isAnas || route.forAdmins;
            if (response.status >= 500 || (mustRefuse && response.status !== 403)) {
              faults.push(`${route.name} answers ${name} with ${response.status}`);
              await response.body?.cancel();
            } else check(route.name, [path, body], await response.text());
          }
      }
      for (const method of socket.methods) {
        const params = {
          ...paramsOf(run, anas),
          ...(method === 'teams.tasks.update-bulk' && { status: 'failed' }),
          sessionKey: method === 'chat.send' ? 'mine' : run.conversation,
        };
        const reply = await socket.ask(method, params);
        if (reply.error?.code === 'INVALID_REQUEST')
          faults.push(`Give ${method} what it takes: ${reply.error.message}`);
        check(method, params, JSON.stringify(reply));
      }
    }
  }
  expect(faults).toEqual([]);
  expect(await logs()).toEqual(before);
  expect(stack.model.requests.slice(prompts).filter(({ all }) => all.includes(SECRET))).toEqual([]);
  for (const { feed, socket } of people)
    expect(feed.text + JSON.stringify(socket.frames.filter(({ event }) => event))).not.toMatch(
      new RegExp([SECRET, ...runs.map(({ id }) => id)].join('|')),
    );
  expect(await people[0]?.client.get('/v1/usage')).toMatchObject({ usage: [] });
  expect(await people[0]?.client.get('/v1/spend')).toMatchObject({ rows: [] });
  expect(await (await people[1]?.client.fetch('GET', '/v1/spend.csv'))?.text()).not.toContain('ana');

  // The same addresses do hold it, for Ana and for an administrator.
  expect([ownFeed.text, JSON.stringify(ownSocket.frames)]).toEqual([
    expect.stringContaining(SECRET),
    expect.stringContaining(SECRET),
  ]);
  for (const client of [ana, await api.human('adam', { role: 'admin' })])
    for (const route of routes.filter(
      ({ method, isAnas, forAdmins }) => method === 'GET' && isAnas && !forAdmins,
    )) {
      const response = await client.fetch('GET', pathOf(route, anas.ended, anas));
      await response.body?.cancel();
      expect([route.name, response.status]).toEqual([route.name, route.name.endsWith('bundle') ? 404 : 200]);
    }
  expect((await ana.finish('RECALL')).answer).toContain(SECRET);
});

test('visibility: team opens conversations to those who reach the team, until it is taken away', async () => {
  const { stack, api, work } = await anaAtWork({ visibility: 'team' });
  const vera = await api.human('vera', { role: 'viewer', reach: { teams: ['team'] } });
  const [otto, outsider] = [
    await api.human('otto'),
    await api.human('olga', { reach: { teams: ['other'] } }),
  ];
  const feed = await openStream(vera, '/v1/events');
  const { ended, live, conversation } = await work();
  const paths = [
    '/v1/runs',
    `/v1/runs?query=${SECRET}`,
    `/v1/runs/${ended.id}/changes/draft.txt`,
    '/v1/tasks',
    '/v1/approvals',
    '/v1/conversations?all=true',
    '/v1/teams/team/memory',
    `/v1/runs/${ended.id}/log`,
    `/v1/conversations/${conversation}/runs`,
  ];
  const seenBy = (client: Client) =>
    Promise.all(paths.map(async (path) => (await (await client.fetch('GET', path)).text()).includes(SECRET)));
  expect([await seenBy(vera), await seenBy(outsider)]).toEqual([
    paths.map(() => true),
    paths.map(() => false),
  ]);
  expect(feed.text).toContain(SECRET);
  expect((await vera.get<{ usage: UsageRow[] }>('/v1/usage')).usage).toMatchObject([
    { team: 'team', runs: 2 },
  ]);
  expect((await otto.finish('RECALL')).answer).toContain(SECRET);
  await expect(otto.send('DELETE', `/v1/conversations/${conversation}`)).rejects.toThrow('Only its owner');

  const stream = await openStream(vera, `/v1/runs/${live.id}/events`);
  await stack.apply(teamWith());
  await until('her stream ends', () => !stream.open);
  expect(await seenBy(vera)).toEqual(paths.map(() => false));
});

test('an approver sees the action that they must decide, and no more; a note is shared, and its run is not', async () => {
  const team = teamOf(['solo'], {
    memory: { scope: 'team' },
    approvals: [{ tool: 'write_file', approvers: ['ben', 'cho'] }],
  });
  const { api } = await Stack.start(
    team,
    {
      solo: [
        call('remember', { note: 'Plans are text files.' }),
        write('plan.txt', 'The plan'),
        `Saved ${SECRET}.`,
      ],
    },
    FOR_LIVE_FEED,
  );
  const [ana, ben, cho, otto] = (await Promise.all(
    ['ana', 'ben', 'cho', 'otto'].map((name) => api.human(name)),
  )) as [Client, Client, Client, Client];
  const [feed, socket, ottosFeed] = [
    await openStream(ben, '/v1/events'),
    await openSocket(ben),
    await openStream(otto, '/v1/events'),
  ];
  const run = await ana.start(`Plan ${SECRET}`, { conversation: SECRET });
  const approval = await ben.pending(run);
  const listed = async (client: Client) =>
    (await client.get<{ approvals: Approval[] }>('/v1/approvals')).approvals.length;
  const counts = () => Promise.all([ana, ben, cho, otto].map(listed));
  expect(approval.arguments).toMatchObject({ content: 'The plan' });
  expect(await counts()).toEqual([1, 1, 1, 0]);
  await expect(ben.run(run)).rejects.toThrow('403');
  await expect(otto.get(`/v1/approvals/${approval.id}`)).rejects.toThrow('403');

  await ben.decide(approval);
  await expect(cho.decide(approval)).rejects.toThrow('already decided');
  await ana.ended(run);
  expect(await counts()).toEqual([1, 1, 0, 0]);
  await until('Ben hears of it', () => feed.text.includes('approval.changed') && socket.frames.length > 2);
  expect([...feed.text.matchAll(/^event: (.*)/gm)].map(([, type]) => type)).toEqual([
    'ready',
    'approval.opened',
    'approval.changed',
  ]);
  expect(socket.frames.flatMap(({ event }) => event ?? [])).toEqual([
    'exec.approval.requested',
    'exec.approval.resolved',
  ]);
  const { entries } = await otto.get<{ entries: MemoryEntry[] }>('/v1/teams/team/memory');
  expect(entries).toMatchObject([{ outcome: 'Plans are text files.' }]);
  expect(feed.text + JSON.stringify([socket.frames, entries])).not.toContain(SECRET);
  expect(ottosFeed.text).not.toContain(run);
});

test("a private team's shared workspace carries files to others, and tasks' results only to their own conversation", async () => {
  const { api, ana, work } = await anaAtWork({ workspace: { scope: 'shared' } });
  const { ended } = await work();
  const resultsIn = async (run: string) =>
    (await api.get<{ files: FileView[] }>(`/v1/runs/${run}/files`)).files.filter(({ path }) =>
      path.endsWith('result.md'),
    );
  const { id } = await (await api.human('otto')).finish('Look');
  expect([await api.paths(id), await resultsIn(id)]).toEqual([
    ['draft.txt', 'notes.txt', `${SECRET}.txt`],
    [],
  ]);
  const next = await ana.finish('Look', { conversation: SECRET });
  expect(await resultsIn(ended.id)).toHaveLength(1);
  expect(await resultsIn(next.id)).toMatchObject([{ path: ended.tasks[0]?.result_path }]);
});

test("an open team's memory shows others nothing of a private request to the Manager", async () => {
  const stack = await Stack.start(teamWith({ visibility: 'team' }), {
    manager: [delegate('lead', `Consider ${SECRET}`), 'Done.'],
    lead: (asked) => (asked.task.includes(SECRET) ? 'Considered.' : lead(asked)),
  });
  const managerWith = (rest: object = {}) =>
    teamOf([{ name: 'manager', role: 'manager' }], { name: 'manager', ...rest });
  await stack.apply(managerWith());
  const [ana, otto] = [await stack.api.human('ana'), await stack.api.human('otto')];
  await ana.finish('Ask the team', { team: 'manager' });
  const remembered = async (client: Client) => JSON.stringify(await client.get('/v1/teams/team/memory'));
  expect(await remembered(ana)).toContain(SECRET);
  expect(await remembered(otto)).not.toContain(SECRET);
  expect((await otto.finish('RECALL')).answer).not.toContain(SECRET);

  await stack.apply(managerWith({ visibility: 'team' }));
  expect(await remembered(otto)).toContain(SECRET);
});
