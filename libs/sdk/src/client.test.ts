import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { Client } from './client';
import { pathOf } from './paths';

const seen: string[] = [];
const server = createServer(({ method, url, headers }, response) => {
  seen.push(`${method} ${url}`);
  if (url === '/v1/system') return void response.writeHead(502).end('<h1>Bad Gateway</h1>');
  if ((headers['if-match'] ?? '"2"') === '"2"') return void response.setHeader('ETag', '"2"').end('{}');
  const problem = {
    type: 'about:blank',
    title: 'Precondition Failed',
    status: 412,
    detail: 'It has changed.',
  };
  response.writeHead(412).end(JSON.stringify(problem));
}).listen(0, '127.0.0.1');
await once(server, 'listening');
afterAll(() => void server.close().closeAllConnections());

const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const client = new Client({ server: () => ({ url, token: 'token' }), advice: 'Look again.' });

test('keeps each value in its place in the address, and an empty filter a filter', () => {
  expect(pathOf('GET /v1/runs/:run/files/*path', { run: 'a/b', path: 'x y/#?.md', version: 0 })).toBe(
    '/v1/runs/a%2Fb/files/x%20y/%23%3F.md?version=0',
  );
  expect(pathOf('GET /v1/chats', { channel: 'a&b=c', target: '', limit: null })).toBe(
    '/v1/chats?channel=a%26b%3Dc&target=',
  );
});

test.each(['..', '.', ''])(
  'sends nothing for the name "%s", which would reach another route',
  async (name) => {
    seen.length = 0;
    await expect(client.call('DELETE /v1/agents/:agent/files/:name', { agent: 'a', name })).rejects.toThrow(
      'cannot be a name',
    );
    expect(seen).toEqual([]);
  },
);

test('writes against the version that it read, and reports one that is stale', async () => {
  const { etag } = await client.versioned('GET /v1/agents/:agent', { agent: 'a' });
  expect(etag).toBe('"2"');
  const write = (ifMatch?: string) =>
    client.call('PUT /v1/agents/:agent', { agent: 'a', body: {} }, { ifMatch });
  await expect(write(etag)).resolves.toEqual({});
  await expect(write('"1"')).rejects.toMatchObject({ status: 412, message: 'It has changed.' });
});

test('says so when something other than Convoke answers', async () => {
  await expect(client.call('GET /v1/system')).rejects.toMatchObject({
    kind: 'unavailable',
    message: `${url} answered 502, and not as Convoke would. Look again.`,
  });
});
