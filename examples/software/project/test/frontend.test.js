import assert from 'node:assert/strict';
import { test } from 'node:test';
import { submitLogin } from '../frontend/login.js';

const fields = { email: 'demo@example.com', password: 'sample-password' };
const answering = (t, status, body) => t.mock.fn(async () => new Response(JSON.stringify(body), { status }));

test('the form sends the email and password, and returns the token', async (t) => {
  const send = answering(t, 200, { token: 'abc' });
  assert.deepEqual(await submitLogin(fields, send), { token: 'abc' });
  assert.deepEqual(JSON.parse(send.mock.calls[0].arguments[1].body), fields);
});

test('the form sends nothing while a field is empty', async (t) => {
  const send = answering(t, 200, { token: 'abc' });
  const result = await submitLogin({ ...fields, password: '' }, send);
  assert.deepEqual(result, { message: 'Enter your email and password.' });
  assert.equal(send.mock.callCount(), 0);
});

test('the form says when the password is wrong', async (t) => {
  const send = answering(t, 401, { error: 'invalid_credentials' });
  assert.deepEqual(await submitLogin(fields, send), { message: 'Wrong email or password.' });
});

test('the form says when the server cannot be reached', async () => {
  const result = await submitLogin(fields, () => Promise.reject(new TypeError('fetch failed')));
  assert.deepEqual(result, { message: 'Login is unavailable. Try again later.' });
});
