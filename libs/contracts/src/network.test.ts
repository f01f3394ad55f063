import { expect, test } from '@jest/globals';
import { networkGrantSchema, networkOf, networkWithin, type NetworkGrant } from './network';

test.each(['a.test', '*.a.test:8443', '*', '*:443', '10.0.0.1', '[::1]:8080', 'bücher.test', 'my_host'])(
  '%s is a host',
  (host) => expect(networkGrantSchema.parse([host])).toEqual([host]),
);

test.each([
  '',
  'https://a.test',
  'a.test/path',
  'a.*.test',
  'a.test:0',
  'a.test:70000',
  'a b',
  'me@a.test',
  '1.2.3.999',
])('"%s" is no host, rather than more than was meant', (host) =>
  expect(networkGrantSchema.safeParse([host]).success).toBe(false),
);

test('grants add up to all that is given unasked', () => {
  expect(networkOf(['a.test'], 'ask', ['b.test', 'a.test'])).toEqual(['a.test', 'b.test']);
  expect([networkOf(['a.test'], true), networkOf([], 'ask', false)]).toEqual([true, false]);
});

test.each<[NetworkGrant, NetworkGrant, NetworkGrant]>([
  [['a.test'], true, ['a.test']],
  [['a.test'], false, false],
  [['a.test'], 'ask', 'ask'],
  [[], 'ask', false],
  [true, 'ask', 'ask'],
  [true, ['a.test'], ['a.test']],
  ['ask', ['a.test'], false],
  [['a.test:443', 'b.test'], ['a.test'], ['a.test:443']],
  [['a.test'], ['a.test:443'], ['a.test:443']],
  [['*'], ['*.a.test'], ['*.a.test']],
  [['*.b.a.test', 'private.a.test'], ['*.a.test'], ['*.b.a.test']],
  [['10.0.0.1'], ['*'], false],
])('%j, from one who holds %j, is %j', (wanted, held, expected) =>
  expect(networkWithin(wanted, held)).toEqual(expected),
);
