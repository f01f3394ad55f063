// The models play scripts, so these tests prove the runtime and not the answers.
import type { McpServerView, ProblemDetails, ProviderView } from '@convoke/contracts';
import { call, httpError, type Script } from '@convoke/testing';
import { startProtectedMcp } from '@convoke/testing/mcp/protected-server';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import type { Client } from './support/client';
import { mcpServer, says } from './support/mcp-server';
import { fakeModel, Stack, teamOf } from './support/stack';

const assistant = () => call('greet', { name: 'Ada' });
/** Left alone, a run would not ask again for a quarter of an hour. */
const LATER = httpError(429, { message: 'Rate limit reached' }, { 'retry-after': '900' });
const waits = (api: Client, id: string) =>
  api.until(id, 'it waits', ({ waiting_on }) => waiting_on.length > 0);

async function refusal(response: Promise<Response>) {
  const { status, errors = [] } = (await (await response).json()) as ProblemDetails;
  return [status, ...errors.map(({ field }) => field)];
}

test('a new key or address wakes the runs that wait, whether the provider came from the first visit, a team or the environment', async () => {
  const answer: Script[string] = ({ headers }) => (headers.authorization?.includes('good') ? 'Done.' : LATER);
  const script = { assistant, manager: answer, solo: answer };
  const { api, model } = await Stack.start([], script);
  const other = await fakeModel({ ...script, manager: () => 'Done elsewhere.' });
  const mended = async (team: string | undefined, mend: () => Promise<unknown>) => {
    const id = await api.start('Work', { team });
    await waits(api, id);
    await mend();
    return (await api.ended(id)).answer;
  };
  const put = (path: string, body: object) => () => api.send('PUT', `/v1/${path}`, body);
  expect(await api.get('/v1/model')).toMatchObject({ model: 'vllm/fake', origin: 'environment' });
  expect(await mended(undefined, put('providers/vllm', { api_key: 'the-good-key' }))).toBe('Done.');

  const firstVisit = put('model', { model: 'house/fake', base_url: model.url, api_key: 'the-spent-key' });
  await firstVisit();
  expect(await api.get('/v1/model')).toMatchObject({ model: 'house/fake', origin: 'api' });
  expect(await mended(undefined, put('providers/house', { base_url: other.url }))).toBe('Done elsewhere.');
  await firstVisit();
  expect(await mended(undefined, put('model', { model: 'house/fake', api_key: 'a-good-key' }))).toBe('Done.');

  await firstVisit();
  await api.send('PUT', '/v1/teams/team', teamOf(['solo']));
  const good = { base_url: model.url, api_key: 'the-good-key' };
  expect(await mended('team', put('providers/house', good))).toBe('Done.');
  const models = { default_model: 'own/fake', providers: { own: { base_url: model.url } } };
  await api.send('PUT', '/v1/teams/team', teamOf(['solo'], { models }));
  expect(await mended('team', put('providers/own?team=team', good))).toBe('Done.');
});

test('a stored key goes to no changed address, by a save, a test or a new default, and nothing is overwritten unasked', async () => {
  const { api, model } = await Stack.start([], { assistant });
  const other = await fakeModel({ assistant });
  const path = '/v1/providers/house';
  const price = { input: 1, output: 2 };
  const { definition } = await api.send<ProviderView>('PUT', path, {
    base_url: model.url,
    api_key: 'the-key-of-the-house',
    headers: { 'X-Org': 'the-name-of-the-org' },
    price,
  });
  await api.post(`${path}/test`, { model: 'fake', provider: definition });
  expect(model.requests[0]?.headers.authorization).toBe('Bearer the-key-of-the-house');

  const moved = { ...definition, base_url: other.url };
  expect([
    await refusal(api.fetch('PUT', path, moved)),
    await refusal(api.fetch('POST', `${path}/test`, { model: 'fake', provider: moved })),
    await refusal(api.fetch('PUT', path, { base_url: other.url }, { 'If-None-Match': '*' })),
    await refusal(api.fetch('PUT', path, { base_url: 'no address' })),
    await refusal(api.fetch('PUT', '/v1/model', { model: 'unknown/fake', api_key: 'some-key' })),
  ]).toEqual([
    [400, 'api_key', 'headers.X-Org'],
    [400, 'api_key', 'headers.X-Org'],
    [412, 'name'],
    [400, 'base_url'],
    [400, 'base_url'],
  ]);
  expect(other.requests).toEqual([]);

  const { etag } = await api.get<{ etag: string }>('/v1/model');
  await api.send('PUT', '/v1/model', { model: 'house/fake', base_url: other.url });
  expect(JSON.stringify(other.requests.map(({ headers }) => headers))).not.toMatch(/the-key|the-name/);
  expect((await api.get<ProviderView>(path)).definition).toEqual({ base_url: other.url, price });
  expect((await api.fetch('PUT', '/v1/model', { model: 'vllm/fake' }, { 'If-Match': etag })).status).toBe(
    412,
  );
});

test('a runner tests an MCP server, and says at which field it fails', async () => {
  const stack = await Stack.start([], {});
  const { api } = stack;
  const { entry } = await mcpServer({ close: { run: () => says('') }, wipe: { run: () => says('') } });
  const guarded = await startProtectedMcp();
  atEnd(guarded.stop);
  const path = '/v1/mcp-servers/tracker';
  const { definition } = await api.send<McpServerView>('PUT', path, { ...entry, exclude_tools: ['wipe'] });
  expect(await api.send('POST', `${path}/test`)).toMatchObject({
    tools: [
      { name: 'close', grant: 'tracker__close' },
      { name: 'wipe', grant: null },
    ],
  });
  expect(await api.post(`${path}/test`, { server: guarded.entry })).toEqual({
    needs_sign_in: true,
    tools: [],
  });

  const tried = (server: object) => refusal(api.fetch('POST', `${path}/test`, { server }));
  expect([
    await tried({ ...entry, headers: { Authorization: 'Bearer another-key' } }),
    await tried({ ...definition, url: guarded.entry.url }),
    await tried({ url: stack.model.url }),
    await tried({ command: 'no-such-program' }),
  ]).toEqual([
    [400, 'headers'],
    [400, 'headers.Authorization'],
    [400, 'url'],
    [400, 'command'],
  ]);
  await stack.stop('worker-runner');
  expect(await tried(entry)).toEqual([503]);
});
