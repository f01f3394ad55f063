import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { commitMessageOf } from './commit-message';

test.each([
  ['Fix the parser.', 'Fix the parser'],
  ['Fix it, e.g. By hand. Then test.', 'Fix it, e.g. By hand\n\nFix it, e.g. By hand. Then test.'],
  ['# Crash on start\r\n\r\nSteps', 'Crash on start\n\n# Crash on start\n\nSteps'],
  ['word, '.repeat(20).trim(), `${'word, '.repeat(11)}word…\n\n${'word, '.repeat(20).trim()}`],
])('the request %j gets a subject of whole words', (request, message) => {
  expect(commitMessageOf(request)).toBe(message);
});

test('any request gets one short line as its subject, and is kept whole', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme', minLength: 1, maxLength: 200, size: 'max' }), (request) => {
      const message = commitMessageOf(request);
      expect(message).toMatch(/^.{1,72}($|\n\n)/u);
      expect(`${message}.`).toContain(request.trim());
    }),
    { seed: 1 },
  );
});
