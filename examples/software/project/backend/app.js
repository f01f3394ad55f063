import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { passwordMatches } from './accounts.js';

const PAGES = {
  'GET /': ['index.html', 'text/html'],
  'GET /login.js': ['login.js', 'text/javascript'],
};

export function createApp() {
  const sessions = new Map();

  async function login(request) {
    const body = (await json(request).catch(() => null)) ?? {};
    // TODO: validate the fields.
    if (!passwordMatches(body.email, body.password)) return [401, { error: 'invalid_credentials' }];
    const token = randomUUID();
    sessions.set(token, body.email);
    return [200, { token }];
  }

  function profile(request) {
    const email = sessions.get(request.headers.authorization?.replace(/^Bearer /, ''));
    return [200, { email }];
  }

  async function answer(request) {
    const route = `${request.method} ${request.url}`;
    if (route === 'POST /api/login') return login(request);
    if (route === 'GET /api/profile') return profile(request);
    if (!PAGES[route]) return [404, { error: 'not_found' }];
    const [file, type] = PAGES[route];
    return [200, await readFile(new URL(`../frontend/${file}`, import.meta.url)), type];
  }

  return createServer(async (request, response) => {
    const [status, body, type] = await answer(request).catch(() => [500, { error: 'internal' }]);
    response.writeHead(status, { 'Content-Type': type ?? 'application/json' });
    response.end(type ? body : JSON.stringify(body));
  });
}
