import { ROLES, type Role } from '@convoke/contracts';
import { ROUTES } from '@convoke/contracts/routes';
import { call, httpError, startOtlpReceiver, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { attach, TOKEN, type Client } from './support/client';
import { delegate, echo, read, shell } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';
import { keysOf } from './support/stored';

/** The least role for every route. It is written out here, apart from the routes, so that a new one must be thought about twice. */
const LEAST: Record<string, Role> = {
  'GET /v1/me': 'viewer',
  'GET /v1/runs': 'viewer',
  'POST /v1/runs': 'operator',
  'GET /v1/runs/:run': 'viewer',
  'GET /v1/runs/:run/events': 'viewer',
  'GET /v1/runs/:run/files': 'viewer',
  'GET /v1/runs/:run/files/*path': 'viewer',
  'POST /v1/runs/:run/messages': 'operator',
  'POST /v1/runs/:run/pause': 'operator',
  'POST /v1/runs/:run/resume': 'operator',
  'POST /v1/runs/:run/cancel': 'operator',
  'POST /v1/runs/:run/retry': 'operator',
  'POST /v1/runs/:run/tasks/:task/retry': 'operator',
  'GET /v1/inbox': 'viewer',
  'POST /v1/inbox/:run/dismiss': 'operator',
  'POST /v1/inbox/dismiss': 'operator',
  'GET /v1/approvals': 'viewer',
  'GET /v1/approvals/:approval': 'viewer',
  'POST /v1/approvals/:approval/approve': 'operator',
  'POST /v1/approvals/:approval/reject': 'operator',
  'POST /v1/approvals/:approval/request-changes': 'operator',
  'POST /v1/approvals/:approval/answer': 'operator',
  'GET /v1/teams': 'viewer',
  'PUT /v1/teams/:team': 'admin',
  'DELETE /v1/teams/:team': 'admin',
  'GET /v1/teams/:team/memory': 'viewer',
  'GET /v1/humans': 'admin',
  'POST /v1/humans': 'admin',
  'PATCH /v1/humans/:name': 'admin',
  'DELETE /v1/humans/:name': 'admin',
  'POST /v1/humans/:name/token': 'admin',
  'DELETE /v1/humans/:name/token': 'admin',
  'GET /v1/humans/:name': 'admin',
  'GET /v1/humans/:name/dependents': 'admin',
  'POST /v1/humans/:name/restore': 'admin',
  'POST /v1/humans/:name/sign-in-link': 'admin',
  'DELETE /v1/humans/:name/identities/:identity': 'admin',
  'GET /v1/sessions': 'viewer',
  'DELETE /v1/sessions/:id': 'viewer',
  'GET /v1/tokens': 'admin',
  'DELETE /v1/tokens/:id': 'admin',
  'GET /v1/sso': 'admin',
  'DELETE /v1/sso/turned-away/:id': 'admin',
  'DELETE /v1/pairings/:code': 'admin',
  'GET /v1/audit': 'admin',
  'GET /v1/chats': 'admin',
  'POST /v1/chats/:chat/reset': 'admin',
  'GET /v1/runs/:run/recording': 'admin',
  'POST /v1/runs/:run/forks': 'admin',
  'POST /v1/replays': 'admin',
  'GET /v1/models': 'viewer',
  'GET /v1/models/:team': 'viewer',
  'POST /v1/chat/completions': 'operator',
  'POST /v1/responses': 'operator',
  'GET /v1/responses/:response': 'viewer',
  'POST /v1/responses/:response/cancel': 'operator',
  'GET /v1/mcp': 'viewer',
  'POST /v1/mcp': 'viewer',
  'GET /v1/teams/:team/.well-known/agent-card.json': 'viewer',
  'GET /v1/teams/:team/.well-known/agent.json': 'viewer',
  'POST /v1/teams/:team/a2a': 'operator',
  'GET /v1/events': 'viewer',
  'GET /v1/runs/:run/actors': 'viewer',
  'GET /v1/runs/:run/log': 'viewer',
  'GET /v1/runs/:run/actors/:actor/messages': 'viewer',
  'GET /v1/runs/:run/tasks/:task': 'viewer',
  'GET /v1/tasks': 'viewer',
  'POST /v1/tasks/bulk': 'operator',
  'GET /v1/conversations': 'viewer',
  'GET /v1/conversations/:id/runs': 'viewer',
  'PATCH /v1/conversations/:id': 'operator',
  'DELETE /v1/conversations/:id': 'operator',
  'POST /v1/teams': 'admin',
  'GET /v1/teams/:team': 'viewer',
  'PATCH /v1/teams/:team': 'admin',
  'DELETE /v1/teams/:team/memory/:entry': 'operator',
  'GET /v1/links': 'viewer',
  'PUT /v1/links/:team/:agent': 'admin',
  'GET /v1/agents': 'viewer',
  'POST /v1/agents': 'admin',
  'GET /v1/agents/:agent': 'viewer',
  'PUT /v1/agents/:agent': 'admin',
  'DELETE /v1/agents/:agent': 'admin',
  'POST /v1/agents/:agent/summon': 'admin',
  'GET /v1/agents/:agent/files': 'viewer',
  'PUT /v1/agents/:agent/files/:name': 'operator',
  'DELETE /v1/agents/:agent/files/:name': 'operator',
  'GET /v1/schedules': 'viewer',
  'PUT /v1/schedules/:name': 'admin',
  'DELETE /v1/schedules/:name': 'admin',
  'GET /v1/schedules/:name': 'viewer',
  'GET /v1/agents/:agent/files/:name': 'viewer',
  'GET /v1/providers/:name': 'admin',
  'PUT /v1/providers/:name': 'admin',
  'DELETE /v1/providers/:name': 'admin',
  'GET /v1/mcp-servers/:name': 'admin',
  'PUT /v1/mcp-servers/:name': 'admin',
  'DELETE /v1/mcp-servers/:name': 'admin',
  'GET /v1/providers': 'admin',
  'GET /v1/mcp-servers': 'admin',
  'GET /v1/mcp-logins': 'admin',
  'POST /v1/mcp-logins': 'admin',
  'POST /v1/mcp-logins/lookup': 'admin',
  'POST /v1/mcp-logins/callback': 'admin',
  'DELETE /v1/mcp-logins/:id': 'admin',
  'GET /v1/channels/:name': 'admin',
  'GET /v1/agents/:agent/dependents': 'admin',
  'GET /v1/teams/:team/dependents': 'admin',
  'GET /v1/providers/:name/dependents': 'admin',
  'GET /v1/mcp-servers/:name/dependents': 'admin',
  'GET /v1/channels/:name/dependents': 'admin',
  'POST /v1/apply': 'admin',
  'GET /v1/model': 'admin',
  'PUT /v1/model': 'admin',
  'GET /v1/provider-presets': 'admin',
  'POST /v1/providers/:name/test': 'admin',
  'POST /v1/mcp-servers/:name/test': 'admin',
  'GET /v1/teams/:team/memory/:entry': 'viewer',
  'PATCH /v1/teams/:team/memory/:entry': 'operator',
  'GET /v1/skills/:name/versions': 'viewer',
  'PUT /v1/skills/:name/pin': 'admin',
  'DELETE /v1/skills/:name/pin': 'admin',
  'GET /v1/skills/:name/dependents': 'admin',
  'DELETE /v1/skills/:name': 'admin',
  'GET /v1/schedule-times': 'viewer',
  'GET /v1/system': 'viewer',
  'GET /v1/usage': 'viewer',
  'GET /v1/spend': 'viewer',
  'GET /v1/spend.csv': 'viewer',
  'GET /v1/health': 'viewer',
  'DELETE /v1/health/:id': 'admin',
  'GET /v1/set-aside': 'admin',
  'POST /v1/set-aside/:id/retry': 'admin',
  'DELETE /v1/set-aside/:id': 'admin',
  'POST /v1/sign-in-codes': 'viewer',
  'GET /v1/channels': 'admin',
  'PUT /v1/channels/:name': 'admin',
  'PUT /v1/channels/:name/binding': 'admin',
  'DELETE /v1/channels/:name': 'admin',
  'POST /v1/channels/validate': 'admin',
  'GET /v1/pairings': 'admin',
  'POST /v1/pairings/:code/approve': 'admin',
  'GET /v1/deliveries': 'admin',
  'POST /v1/deliveries/:id/resend': 'admin',
  'DELETE /v1/deliveries/:id': 'admin',
  'POST /v1/runs/:run/deliver': 'admin',
  'GET /v1/runs/:run/bundle': 'viewer',
  'GET /v1/runs/:run/diff': 'viewer',
  'GET /v1/runs/:run/changes': 'viewer',
  'GET /v1/runs/:run/changes/*path': 'viewer',
  'POST /v1/runs/:run/review': 'operator',
  'GET /v1/skills': 'viewer',
  'POST /v1/skills': 'admin',
  'GET /v1/skills/:name': 'viewer',
  'GET /v1/skills/:name/zip': 'viewer',
};

/** The team is open, so that only roles and reach keep anyone out. */
async function waitingRun() {
  const stack = await Stack.start(
    [teamOf([LEAD, 'worker'], { visibility: 'team' }), teamOf(['other'], { name: 'other' })],
    {
      lead: ({ step }) => (step === 0 ? delegate('worker') : 'Done.'),
      worker: ({ step }) => (step === 0 ? call('ask_human', { question: 'May I?' }) : 'Done.'),
    },
  );
  const run = await stack.api.start();
  const approval = await stack.api.pending(run);
  const values: Record<string, string> = { ':run': run, ':approval': approval.id, ':team': 'team' };
  async function statusOf(client: Client, route: string): Promise<number> {
    const [method = '', pattern = ''] = route.split(' ');
    const body = method === 'GET' ? undefined : route.endsWith('messages') ? { text: 'Hello' } : {};
    const response = await client.fetch(
      method,
      pattern.replace(/[:*]\w+/g, (name) => values[name] ?? 'nothing'),
      body,
    );
    await response.body?.cancel();
    return response.status;
  }
  return { ...stack, run, approval, statusOf };
}

test('the walk names every route of the API', () => {
  expect(Object.keys(ROUTES).sort()).toEqual(Object.keys(LEAST).sort());
});

test('every route lets in exactly the roles that it should, and nobody without a good token', async () => {
  const { api, statusOf } = await waitingRun();
  const revoked = await api.human('gone', { role: 'admin' });
  await api.send('DELETE', '/v1/humans/gone/token');
  for (const client of [api.as(null), api.as('wrong'), revoked]) {
    for (const route of Object.keys(LEAST))
      expect([route, await statusOf(client, route)]).toEqual([route, 401]);
  }
  for (const role of ROLES) {
    const client = await api.human(`a-${role}`, { role });
    for (const [route, least] of Object.entries(LEAST)) {
      const status = await statusOf(client, route);
      const outcome = status === 403 ? 'refused' : status === 401 || status >= 500 ? status : 'let in';
      expect([role, route, outcome]).toEqual([
        role,
        route,
        ROLES.indexOf(role) >= ROLES.indexOf(least) ? 'let in' : 'refused',
      ]);
    }
  }
});

test('a human who reaches another team can see and do nothing of this one', async () => {
  const { api, statusOf } = await waitingRun();
  const outsider = await api.human('otto', { reach: { teams: ['other'] } });
  for (const route of Object.keys(LEAST).filter((each) => /:(run|approval|team)/.test(each)))
    expect([route, await statusOf(outsider, route)]).toEqual([route, 403]);
  expect(await outsider.get('/v1/runs')).toMatchObject({ runs: [] });
  expect(await outsider.get('/v1/approvals')).toMatchObject({ approvals: [] });
  expect(await outsider.get('/v1/teams')).toMatchObject({ teams: [{ name: 'other' }] });
  for (const team of ['team', undefined])
    await expect(outsider.start('Work', { team })).rejects.toThrow('403');
});

test('a human who reaches one worker can write to it and answer it, and not its lead', async () => {
  const { api, run, approval } = await waitingRun();
  const wendy = await api.human('wendy', { reach: { workers: ['worker'] } });
  await expect(wendy.post(`/v1/runs/${run}/messages`, { text: 'Hi' })).rejects.toThrow('403');
  await expect(wendy.post(`/v1/runs/${run}/cancel`)).rejects.toThrow('403');
  expect((await wendy.decide(approval, 'answer', { text: 'Yes' })).status).toBe('answered');
});

test('a stream ends when its token is revoked', async () => {
  const { api, run } = await waitingRun();
  const stream = await (await api.human('vera', { role: 'viewer' })).fetch('GET', `/v1/runs/${run}/events`);
  await api.send('DELETE', '/v1/humans/vera/token');
  await expect(stream.text()).rejects.toThrow('terminated');
});

test('the audit trail says who decided or changed what', async () => {
  const { api, run, approval } = await waitingRun();
  const ada = await api.human('ada');
  await ada.post(`/v1/runs/${run}/pause`);
  await ada.decide(approval, 'answer', { text: 'Yes' });
  const { entries } = await api.get<{ entries: Record<string, string>[] }>('/v1/audit');
  expect(entries.map(({ by, action, subject }) => `${by} ${action} ${subject}`)).toEqual([
    `ada approval.answer ${approval.id}`,
    `ada run.pause ${run}`,
    'admin human.create ada',
    'admin team.create other',
    'admin team.create team',
  ]);
});

test('a planted secret is in no prompt, event, log, span, reply or stored record', async () => {
  const secrets = {
    variable: 'planted-in-a-variable',
    literal: 'planted-in-the-team-file',
    header: 'planted-in-a-header',
  };
  const collector = await startOtlpReceiver();
  atEnd(collector.stop);
  const providers = {
    own: { base_url: 'env:VLLM_BASE_URL', api_key: secrets.literal, headers: { 'X-Auth': secrets.header } },
  };
  const stack = await Stack.start(
    teamOf([LEAD, runner('snoop'), { name: 'refused', model: 'own/model' }], { models: { providers } }),
    {
      lead: [[delegate('snoop'), delegate('refused')], echo],
      snoop: [[shell('env; cat config.txt'), read('config.txt')], echo],
      refused: ({ headers }) =>
        httpError(400, { message: `Wrong key: ${headers.authorization} ${String(headers['x-auth'])}` }),
    },
    { env: { ...collector.env, VLLM_API_KEY: secrets.variable, LOG_LEVEL: 'debug' } },
  );
  const { api, bus, model } = stack;
  const ada = await api.human('ada');
  const run = await ada.finish(
    `My key is ${secrets.variable}`,
    attach({ 'config.txt': `key=${secrets.variable}` }),
  );
  await until('the spans are in', () => collector.spans.some(({ name }) => name === 'invoke_agent lead'));
  expect(model.of('refused')[0]?.headers).toMatchObject({
    authorization: `Bearer ${secrets.literal}`,
    'x-auth': secrets.header,
  });
  expect(run.answer).toMatch(/key=\[redacted\][^]*Wrong key/);

  const replies = await Promise.all(
    [`runs/${run.id}`, `runs/${run.id}/events`, 'teams', 'humans', 'audit'].map(async (path) =>
      (await api.fetch('GET', `/v1/${path}`)).text(),
    ),
  );
  const stored: unknown[] = [];
  for (const key of await keysOf(bus)) {
    const reading = {
      hash: ['HGETALL'],
      list: ['LRANGE', 0, -1],
      stream: ['XRANGE', '-', '+'],
      zset: ['ZRANGE', 0, -1],
      string: ['GET'],
    }[await bus.redis.type(key)];
    if (reading) stored.push(key, await bus.redis.call(reading[0] as string, key, ...reading.slice(1)));
  }
  const places = {
    prompts: model.requests.map(({ body }) => body),
    logs: stack.logs,
    spans: collector.spans,
    replies,
    stored,
  };
  for (const [place, content] of Object.entries(places)) {
    const found = [...Object.values(secrets), TOKEN, ada.token as string].filter((secret) =>
      JSON.stringify(content).includes(secret),
    );
    expect({ place, found, empty: content.length === 0 }).toEqual({ place, found: [], empty: false });
  }
});
