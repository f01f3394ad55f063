import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { createApp } from '../backend/app.js';

const account = { email: 'demo@example.com', password: 'sample-password' };

async function start(t) {
  const app = createApp().listen(0, '127.0.0.1');
  t.after(() => app.close());
  await once(app, 'listening');
  const send = async (path, options) => {
    const response = await fetch(`http://127.0.0.1:${app.address().port}${path}`, options);
    return [response.status, await response.json()];
  };
  return {
    login: (body) => send('/api/login', { method: 'POST', body: JSON.stringify(body) }),
    profile: (token) => send('/api/profile', { headers: token && { Authorization: `Bearer ${token}` } }),
  };
}

test('the token from a login opens the profile', async (t) => {
  const api = await start(t);
  const [, { token }] = await api.login(account);
  assert.deepEqual(await api.profile(token), [200, { email: account.email }]);
});

test('a wrong password and an unknown account get the same answer', async (t) => {
  const api = await start(t);
  const refusal = [401, { error: 'invalid_credentials' }];
  assert.deepEqual(await api.login({ ...account, password: 'wrong' }), refusal);
  assert.deepEqual(await api.login({ ...account, email: 'nobody@example.com' }), refusal);
});

test('the API names the fields that are missing or not text', async (t) => {
  const api = await start(t);
  const missing = (...fields) => [400, { error: 'missing_fields', fields }];
  assert.deepEqual(await api.login({}), missing('email', 'password'));
  assert.deepEqual(await api.login({ ...account, password: 7 }), missing('password'));
});

test('the profile is closed without a valid token', async (t) => {
  const api = await start(t);
  assert.deepEqual(await api.profile(), [401, { error: 'unauthorized' }]);
  assert.deepEqual(await api.profile('made-up'), [401, { error: 'unauthorized' }]);
});
