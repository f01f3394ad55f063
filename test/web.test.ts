// The models play scripts, so these tests prove the runtime and not the answers.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { call, serveOnLoopback, type Call } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { attach } from './support/client';
import { pdfOf } from './support/documents';
import { delegate, echo, shell, write } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

const fetchOf = (url: string) => call('web_fetch', { url });
const surfer = { name: 'solo', allowed_tools: ['web_*'] };

async function site(pages: Record<string, (response: ServerResponse, request: IncomingMessage) => unknown>) {
  const hits: string[] = [];
  const server = await serveOnLoopback((request, _, response) => {
    hits.push(request.url ?? '');
    return (pages[new URL(request.url ?? '', server.url).pathname] ?? (() => response.writeHead(404).end()))(
      response,
      request,
    );
  });
  atEnd(server.stop);
  return { hits, url: server.url, host: new URL(server.url).host };
}
const page = (type: string, body: string | Buffer) => (response: ServerResponse) =>
  response.writeHead(200, { 'content-type': type }).end(body);
const redirect = (location: string) => (response: ServerResponse) =>
  response.writeHead(302, { location }).end();

async function resultsOf(web: object, calls: Call[]): Promise<string[]> {
  const stack = await Stack.start(teamOf([surfer], { web }), { solo: [calls, 'Done.'] });
  await stack.api.finish();
  return (
    stack.model.requests[1]?.body.messages.flatMap((message) =>
      message.role === 'tool' ? [message.content] : [],
    ) ?? []
  );
}

test('a page comes as Markdown without its clutter, a PDF as text, and what is too large, slow or binary is refused', async () => {
  const prose = `<p>${'A sentence about the tide, and how it turns. '.repeat(20)}</p>`;
  const html = `<html><head><title>Tides</title><script>spy()</script></head><body><nav><a href="/">Menu</a></nav><article><h2>Spring</h2>${prose}${prose}<p>See <a href="/moon">the moon</a>.</p></article></body></html>`;
  const { url, host } = await site({
    '/old': redirect('/tides'),
    '/tides': page('text/html', html),
    '/latin': page(
      'text/html; charset=iso-8859-1',
      Buffer.from('<body><table><tr><td>café</td><td>2</td></tr></table></body>', 'latin1'),
    ),
    '/paper': page('application/pdf', pdfOf('From a paper')),
    '/huge': page('text/plain', Buffer.alloc(11 * 2 ** 20)),
    '/slow': (response) => response.writeHead(200).write('a'),
    '/loop': redirect('/loop'),
    '/zip': page('application/zip', 'PK'),
  });
  const [article, ...rest] = await resultsOf(
    { allowed_domains: [host], timeout: '8s' },
    ['old', 'latin', 'paper', 'huge', 'slow', 'loop', 'zip', 'gone'].map((path) => fetchOf(`${url}/${path}`)),
  );
  expect(article).toMatch(new RegExp(`# Tides\n\n## Spring[^]*\\[the moon\\]\\(${url}/moon\\)`));
  expect(article).not.toMatch(/Menu|spy/);
  expect(rest).toEqual(
    [
      '| café | 2 |\n|---|---|',
      'From a paper',
      'limit of 10 MB',
      'within 8s',
      'redirects more than 10',
      'application/zip',
      'answered 404',
    ].map((part) => expect.stringContaining(part)),
  );
});

test('a private address is never asked unless it is listed: by number, by name or through a redirect', async () => {
  const hidden = await site({ '/': page('text/plain', 'Secret') });
  const byName = hidden.url.replace('127.0.0.1', 'localhost');
  const listed = await site({ '/number': redirect(hidden.url), '/name': redirect(byName) });
  const results = await resultsOf(
    { allowed_domains: ['*', listed.host] },
    [hidden.url, byName, `${listed.url}/number`, `${listed.url}/name`].map(fetchOf),
  );
  expect(results).toEqual(Array(4).fill(expect.stringContaining('is a private address')));
  expect(hidden.hits).toEqual([]);
});

test.each([
  [
    'searxng',
    '/search',
    { results: [{ title: 'Tides', url: 'https://example.org/', content: 'They turn.' }] },
  ],
  [
    'brave',
    '/res/v1/web/search',
    { web: { results: [{ title: 'Tides', url: 'https://example.org/', description: 'They turn.' }] } },
  ],
])('web_search asks %s, with the query as one value', async (kind, path, reply) => {
  const engine = await site({
    [path]: (response, { url, headers }) =>
      (
        kind === 'brave'
          ? headers['x-subscription-token'] === 'the-search-key'
          : url?.endsWith('&format=json')
      )
        ? page('application/json', JSON.stringify(reply))(response)
        : response.writeHead(403).end(),
  });
  const results = await resultsOf({ search: { kind, base_url: engine.url, api_key: 'the-search-key' } }, [
    call('web_search', { query: 'tides & format=rss' }),
  ]);
  expect(results).toEqual(['Tides\nhttps://example.org/\nThey turn.']);
  expect(new URL(engine.hits[0] ?? '', engine.url).searchParams.get('q')).toBe('tides & format=rss');
});

test('only an agent that is granted the network has it', async () => {
  const { url, hits } = await site({ '/': page('text/plain', '') });
  const probe = (name: string) => [shell(`node -e 'fetch("${url}/?${name}")'`), 'Done.'];
  const { api } = await Stack.start(teamOf([LEAD, runner('ann', { network: true }), runner('bob')]), {
    lead: [[delegate('ann'), delegate('bob')], 'Done.'],
    ann: probe('ann'),
    bob: probe('bob'),
  });
  await api.finish();
  expect(hits).toEqual(['/?ann']);
});

test('setup runs once for each lockfile, with the network that only it has, and serves commands and checks', async () => {
  const { url, hits } = await site({ '/': page('text/plain', '') });
  const setup = `node -e 'fetch("${url}")' && mkdir vendor && cp package-lock.json vendor/installed`;
  const { api } = await Stack.start(
    teamOf([LEAD, runner('ann'), runner('bob')], { setup, sandbox: { setup_network: true } }),
    {
      lead: [
        [delegate('ann', 'Look', { check: 'grep one vendor/installed' })],
        delegate('bob', 'Change', { check: 'grep two vendor/installed' }),
        echo,
      ],
      ann: [shell('cat vendor/installed; echo spoilt > vendor/installed'), 'Done.'],
      bob: [
        shell('cat vendor/installed'),
        write('package-lock.json', 'two'),
        shell('cat vendor/installed'),
        ({ all }) => all.match(/^(one|two)$/gm)?.join() ?? '',
      ],
    },
  );
  const run = await api.finish('Go.', attach({ 'package-lock.json': 'one' }));
  expect(run).toMatchObject({ status: 'completed', answer: expect.stringContaining('one,two') });
  expect([hits.length, await api.paths(run.id)]).toEqual([2, ['package-lock.json']]);
});

test('a command is stopped for too much memory or too many processes, and a failed setup says so', async () => {
  const hog = `node -e 'globalThis.kept = Buffer.alloc(3e8, 1); setInterval(() => {}, 1000)'`;
  const stack = await Stack.start(
    teamOf([runner('solo')], { sandbox: { memory_mb: 200, max_processes: 20 } }),
    {
      solo: [[shell(hog), shell('for n in $(seq 30); do sleep 600 & done; wait')], echo],
    },
  );
  expect((await stack.api.finish()).answer).toMatch(/over 200 MB of memory[^]*over 20 processes/);
  await stack.apply(teamOf([runner('solo')], { setup: 'echo No registry; exit 1' }));
  expect((await stack.api.finish()).answer).toMatch(/Nothing was run.*setup.*failed[^]*\nNo registry/);
});
