import { ROUTES, type RouteSpec } from '@convoke/contracts/routes';
import { Client } from '@convoke/sdk';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { TOKEN } from './support/client';
import { Stack, teamOf } from './support/stack';

interface Operation {
  summary?: string;
  parameters: { name: string; in: string }[];
  requestBody?: { content: { 'application/json': { schema: object } } };
}

/** Only OpenAI's own clients call it, so its body is declared with its controller. */
const COMPLETIONS = 'POST /v1/chat/completions';

/** Swagger writes a constant as a choice of one. */
const withoutConstants = (schema: object): unknown =>
  JSON.parse(JSON.stringify(schema).replace(/"const":("[^"]*"|\w+)/g, '"enum":[$1]'));

test("the client's routes, with their queries and bodies, are exactly those that the gateway serves", async () => {
  const { api } = await Stack.start([], {});
  const { paths } = await api
    .as(null)
    .get<{ paths: Record<string, Record<string, Operation>> }>('/openapi.json');
  const served = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { summary, parameters, requestBody }]) => {
      const name = `${method.toUpperCase()} ${path}`;
      const query = parameters.filter((each) => each.in === 'query').map((each) => each.name);
      const body = name === COMPLETIONS ? undefined : requestBody?.content['application/json'].schema;
      return [name, { summary, query: query.sort(), body: body && withoutConstants(body) }];
    }),
  );
  const known = Object.entries<RouteSpec>(ROUTES).map(([name, { summary, query = [], body }]) => [
    name.replace(/[:*](\w+)/g, '{$1}'),
    {
      summary,
      query: query.toSorted(),
      body:
        body &&
        withoutConstants({
          ...z.toJSONSchema(body, { io: 'input', unrepresentable: 'any' }),
          $schema: undefined,
        }),
    },
  ]);
  expect(Object.fromEntries(served)).toEqual(Object.fromEntries(known));
  expect(paths['/v1/agents']).toMatchObject({
    post: { requestBody: { content: { 'application/json': { schema: { required: ['agent_key'] } } } } },
  });
  expect(await api.as(null).get('/team.schema.json')).toMatchObject({ required: ['name', 'agents'] });
});

test('the client pages, resumes a stream after its last event, and gets replies of the types that it promises', async () => {
  const { api } = await Stack.start(teamOf(['solo']), { solo: () => 'Hello.' });
  const client = new Client({ server: () => ({ url: api.url, token: TOKEN }) });
  const start = (task: string) => client.call('POST /v1/runs', { wait: 60, body: { team: 'team', task } });
  const ids = (await Promise.all(['One', 'Two', 'Three'].map(start))).map(({ id }) => id);
  const run = ids[0] as string;

  const listed = await client.list('GET /v1/runs', 'runs', { limit: 1 });
  expect(listed.map(({ id }) => id).sort()).toEqual(ids.toSorted());
  expect(await client.list('GET /v1/runs', 'runs', { limit: 1 }, { max: 2 })).toEqual(listed.slice(0, 2));

  const followed = [];
  let connections = 0;
  const signal = new AbortController().signal;
  for await (const event of client.follow('GET /v1/runs/:run/events', { run }, { signal })) {
    if (event.type !== 'disconnected') followed.push(event);
    else if (++connections === 2) break;
  }
  expect(followed).toEqual(await client.list('GET /v1/runs/:run/log', 'events', { run }));

  await expect(client.call('GET /v1/runs/:run', { run: 'a/b?c' })).rejects.toMatchObject({
    status: 404,
    kind: 'not_found',
    message: expect.stringContaining('There is no run "a/b?c"'),
  });

  await client.call('POST /v1/humans', { body: { name: 'ann' } });
  for (const [name, { reply }] of Object.entries<RouteSpec>(ROUTES)) {
    const path = name.replace('GET ', '').replace(':run', run);
    if (typeof reply !== 'object' || /[ :*]/.test(path)) continue;
    const query = path === '/v1/schedule-times' ? '?cron=@daily' : '';
    expect([name, reply.safeParse(await api.get(path + query)).error?.issues]).toEqual([name, undefined]);
  }
});
