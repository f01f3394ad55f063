import type { ConversationView, RunView } from '@convoke/contracts';
import { until, type FakeChat } from '@convoke/testing';
import { startProtectedMcp } from '@convoke/testing/mcp/protected-server';
import { atEnd } from '../support/clean-up';
import type { Client } from '../support/client';
import { consentedQuery } from '../support/mcp-login';
import type { Call, Plan } from './routes';
import type { Canaries } from './search';

export interface Scene {
  api: Client;
  canaries: Canaries;
  chat: FakeChat;
  team: object;
  model: string;
  /** One on files, in which every agent has worked, one on a repository, and one that failed. */
  runs: { files: RunView; repository: RunView; failed: RunView };
}

/** For every route, something real to call it on. Where a route takes a credential, it is given a new one. */
export async function planFor({ api, canaries, chat, team, model, runs }: Scene): Promise<Plan> {
  const run = runs.files.id;
  const first = async <T>(path: string, plural: string) =>
    (await api.get<Record<string, T[]>>(path))[plural]?.[0] as T;
  const idOfFirst = async (path: string, plural: string) => (await first<{ id: string }>(path, plural)).id;
  const task = `Nothing, but the key is ${canaries.at('team: api_key')}`;
  const note = `The key is ${canaries.at('team: bare argument')}`;
  /** A run that waits for a human. */
  const waiting = async (what = 'Edit') => {
    const id = await api.start(what, { attachments: [{ path: 'notes.txt', content: 'state = old' }] });
    return { 'runs/{run}': id, 'approvals/{approval}': (await api.pending(id)).id };
  };
  const live = await waiting();
  const onWaiting = (body: object, what?: string) => async () => ({ values: await waiting(what), body });
  const onFailed = async (): Promise<Call> => {
    const { id } = await api.finish('Fail');
    return { values: { 'runs/{run}': id, 'tasks/{task}': await taskOf(id) } };
  };
  const taskOf = async (id: string) => (await api.run(id)).tasks[0]?.id as string;
  const responseOf = (input: string) => ({ model: 'team', input, instructions: note, metadata: { note } });
  const onResponse = async (input: string): Promise<Call> => {
    const { id } = await api.post<{ id: string }>('/v1/responses', {
      ...responseOf(input),
      background: true,
    });
    return { values: { 'responses/{response}': id } };
  };
  const rpc = (method: string, params: object) => ({ body: { jsonrpc: '2.0', id: 1, method, params } });
  const [onRepository, absent] = [{ values: { 'runs/{run}': runs.repository.id } }, { status: 404 }];
  const [spare, made] = [{ values: { 'agents/{agent}': 'spare' } }, { values: { 'teams/{team}': 'made' } }];
  await api.post('/v1/agents', { agent_key: 'chief', provider: 'vllm', model: 'fake' });
  await api.post('/v1/skills', { name: 'log-triage' });
  const added = {
    'providers/added': { base_url: model, api_key: canaries.at('API: key of a provider') },
    'mcp-servers/added': { url: model, headers: { Authorization: canaries.at('API: header of a server') } },
    'schedules/nightly': { cron: '0 3 * * *', team: 'team', task, enabled: false },
    'channels/added': { kind: 'discord', enabled: false, token: canaries.at('API: token of a channel') },
  };
  for (const [path, body] of Object.entries(added)) await api.send('PUT', `/v1/${path}`, body);
  await api.send('PUT', '/v1/agents/team%2Fcoder/files/SOUL.md', { content: 'Be brief.' });
  await api.human('ada');
  const client = { client_id: 'convoke', client_secret: canaries.at('API: secret of an OAuth client') };
  const guarded = await startProtectedMcp({ client: { ...client, redirect_uris: [`${api.url}/`] } });
  atEnd(guarded.stop);
  const server = { ...guarded.entry, oauth: client };
  const login = await api.post<{ id: string }>('/v1/mcp-logins/lookup', server);

  return {
    values: {
      'mcp-logins/{id}': login.id,
      'runs/{run}': run,
      'files/{path}': 'notes.txt',
      'changes/{path}': 'sandbox.txt',
      'files/{name}': 'SOUL.md',
      'actors/{actor}': (
        await api.get<{ actors: { id: string; agent: string }[] }>(`/v1/runs/${run}/actors`)
      ).actors.find(({ agent }) => agent === 'caller')?.id as string,
      'tasks/{task}': await taskOf(run),
      'conversations/{id}': (
        await api.get<{ conversations: ConversationView[] }>('/v1/conversations')
      ).conversations.find(({ latest_run }) => latest_run === run)?.id as string,
      'approvals/{approval}': await idOfFirst(`/v1/approvals?run=${runs.repository.id}&status=`, 'approvals'),
      'agents/{agent}': 'team%2Fcoder',
      'teams/{team}': 'team',
      'links/{team}': 'team',
      '{team}/{agent}': 'coder',
      'models/{team}': 'team',
      'memory/{entry}': (await first<{ id: string }>('/v1/teams/team/memory', 'entries')).id,
      'skills/{name}': 'log-triage',
      'schedules/{name}': 'nightly',
      'channels/{name}': 'added',
      'providers/{name}': 'added',
      'mcp-servers/{name}': 'added',
      'chats/{chat}': await idOfFirst('/v1/chats', 'chats'),
      'humans/{name}': 'ada',
      'identities/{identity}': 'telegram:1',
      'sessions/{id}': 'none',
      'tokens/{id}': 'none',
      'turned-away/{id}': 'none',
      'pairings/{code}': 'none',
      'deliveries/{id}': 'none',
      'set-aside/{id}': 'none',
      'health/{id}': 'replica:none',
    },
    calls: {
      'GET /v1/runs/{run}/bundle': onRepository,
      'GET /v1/runs': { query: '?query=key' },
      'GET /v1/runs/{run}/changes': { query: '?lines=true' },
      'GET /v1/approvals': { query: '?status=' },
      'GET /v1/mcp': { status: 405 },
      'POST /v1/runs': { body: { team: 'team', task }, query: '?wait=30' },
      'POST /v1/runs/{run}/forks': { body: { step: 1, note } },
      'POST /v1/replays': async () => ({ body: { recording: await api.get(`/v1/runs/${run}/recording`) } }),
      'POST /v1/runs/{run}/retry': onFailed,
      'POST /v1/runs/{run}/tasks/{task}/retry': onFailed,
      'POST /v1/runs/{run}/review': async () => ({
        values: { 'runs/{run}': (await api.finish('Nothing')).id },
        body: { summary: note, comments: [{ path: 'notes.txt', line: 1, quote: note, text: note }] },
      }),
      'POST /v1/inbox/{run}/dismiss': { values: { 'inbox/{run}': runs.failed.id } },
      'POST /v1/inbox/dismiss': { body: { until: runs.failed.created_at } },
      'PATCH /v1/conversations/{id}': { body: { title: note } },
      'POST /v1/runs/{run}/messages': { values: live, body: { text: note } },
      'POST /v1/runs/{run}/pause': { values: live },
      'POST /v1/runs/{run}/resume': { values: live },
      'POST /v1/runs/{run}/cancel': { values: live },
      'POST /v1/tasks/bulk': { body: { action: 'cancel', tasks: [{ run_id: run, id: await taskOf(run) }] } },
      'POST /v1/approvals/{approval}/approve': onWaiting({ note }),
      'POST /v1/approvals/{approval}/reject': onWaiting({ note }),
      'POST /v1/approvals/{approval}/request-changes': onWaiting({ note }),
      'POST /v1/approvals/{approval}/answer': onWaiting({ text: note }, 'Ask'),
      'POST /v1/agents': { body: { agent_key: 'spare', provider: 'vllm', model: 'fake' } },
      'POST /v1/agents/{agent}/summon': async () => {
        await api.send('PUT', '/v1/agents/spare', { description: 'Helps.' });
        return spare;
      },
      'PUT /v1/agents/{agent}': { body: { display_name: 'Coder' } },
      'PUT /v1/agents/{agent}/files/{name}': { body: { content: 'Be kind.' } },
      'DELETE /v1/agents/{agent}/files/{name}': async () => {
        await api.send('PUT', '/v1/agents/chief/files/SOUL.md', { content: 'Be kind.' });
        return { values: { 'agents/{agent}': 'chief' } };
      },
      'DELETE /v1/agents/{agent}': spare,
      'POST /v1/teams': { body: { name: 'made', lead: 'chief' } },
      'PUT /v1/teams/{team}': { body: team },
      'PATCH /v1/teams/{team}': { ...made, body: { description: 'Changed' } },
      'DELETE /v1/teams/{team}': made,
      'PUT /v1/links/{team}/{agent}': { body: { max_concurrent: 2 } },
      'POST /v1/apply': {
        body: { documents: [{ ...team, name: 'copy', channels: [] }] },
        query: '?dry_run=true',
      },
      'PUT /v1/model': {
        body: { model: 'vllm/fake', base_url: model, api_key: canaries.at('API: key of a model') },
      },
      'POST /v1/skills': { body: { name: 'research-kit' } },
      'PUT /v1/skills/{name}/pin': async () => ({
        body: { version: (await api.get<{ version: string }>('/v1/skills/log-triage')).version },
      }),
      'DELETE /v1/skills/{name}': { values: { 'skills/{name}': 'research-kit' } },
      'GET /v1/schedule-times': { query: '?cron=@daily' },
      'PATCH /v1/teams/{team}/memory/{entry}': { body: { outcome: note } },
      'POST /v1/providers/{name}/test': { body: { model: 'fake', provider: added['providers/added'] } },
      // No MCP server is at that address, and the refusal must not quote the header.
      'POST /v1/mcp-servers/{name}/test': { body: { server: added['mcp-servers/added'] }, status: 400 },
      'PUT /v1/providers/{name}': { body: added['providers/added'] },
      'PUT /v1/mcp-servers/{name}': { body: added['mcp-servers/added'] },
      'POST /v1/mcp-logins/lookup': { body: server },
      'POST /v1/mcp-logins': { body: { server, redirect_uri: `${api.url}/` } },
      'POST /v1/mcp-logins/callback': async () => ({
        body: { query: await consentedQuery(api, { server }) },
      }),
      'PUT /v1/schedules/{name}': { body: added['schedules/nightly'] },
      'PUT /v1/channels/{name}': { body: added['channels/added'] },
      'POST /v1/pairings/{code}/approve': async () => {
        await chat.say({ from: 'bob', text: 'Let me in' });
        const { code } = await until('Bob waits', () => first<{ code: string }>('/v1/pairings', 'pairings'));
        return { values: { 'pairings/{code}': code } };
      },
      'POST /v1/chat/completions': { body: { model: 'team', messages: [{ role: 'user', content: task }] } },
      'POST /v1/responses': { body: responseOf('Nothing') },
      'GET /v1/responses/{response}': () => onResponse('Nothing'),
      'POST /v1/responses/{response}/cancel': () => onResponse('Edit'),
      'POST /v1/mcp': rpc('tools/list', {}),
      'POST /v1/teams/{team}/a2a': rpc('message/send', {
        message: { kind: 'message', messageId: 'a', role: 'user', parts: [{ kind: 'text', text: task }] },
      }),
      'DELETE /v1/pairings/{code}': absent,
      'POST /v1/humans': { body: { name: 'abe' } },
      'PATCH /v1/humans/{name}': { body: { role: 'viewer' } },
      'POST /v1/deliveries/{id}/resend': absent,
      'DELETE /v1/deliveries/{id}': absent,
      'POST /v1/set-aside/{id}/retry': absent,
      'DELETE /v1/set-aside/{id}': absent,
    },
  };
}
