import { expect, test } from '@jest/globals';
import { mayTry } from './trial';

const typed = { httpVersion: '1.1', headers: { host: '127.0.0.1:8080', 'content-type': 'application/json' } };

test('a trial takes a loopback listener, a loopback Host and no sign of a proxy', () => {
  expect([mayTry('127.0.0.1', typed), mayTry('::1', typed)]).toEqual([true, true]);
  expect(mayTry('0.0.0.0', typed)).toBe(false);
  expect(mayTry('127.0.0.1', { ...typed, httpVersion: '1.0' })).toBe(false);
  expect(
    mayTry('127.0.0.1', { ...typed, headers: { ...typed.headers, host: '127.0.0.1.rebound.example' } }),
  ).toBe(false);
});
