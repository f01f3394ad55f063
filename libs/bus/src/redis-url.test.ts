import { join } from 'node:path';
import { messageOf } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parseRedisUrl } from './redis-url';

const folder = tempFolder({ 'notes.txt': 'no certificate', 'broken.pem': '-----BEGIN CERTIFICATE-----\n' });
const [text, broken] = [join(folder, 'notes.txt'), join(folder, 'broken.pem')];

it.each<[string, Record<string, unknown>]>([
  ['redis://cache', { kind: 'single', at: { host: 'cache', port: 6379 }, server: { tls: undefined } }],
  [' REDIS://me:p@ss+1:%@[::1]:7000/2\r\n', { at: { host: '::1' }, server: { password: 'p@ss+1:%', db: 2 } }],
  ['valkeys://cache.example/?family=6', { server: { family: 6, tls: { servername: 'cache.example' } } }],
  ['/run/redis.sock', { at: { path: '/run/redis.sock' } }],
  ['redis+cluster://:pw@a:7000, b', { kind: 'cluster', hosts: [{ port: 7000 }, { host: 'b', port: 6379 }] }],
  [
    'redis+sentinel://me:pw@a,b/main/3',
    {
      name: 'main',
      hosts: [{ port: 26379 }, {}],
      server: { db: 3 },
      login: { username: 'me', password: 'pw' },
    },
  ],
  [
    'redis+sentinel://me:pw@a/main?sentinel_password=x+y==',
    { server: { password: 'pw' }, login: { username: undefined, password: 'x+y==' } },
  ],
])('reads %j', (url, expected) => expect(parseRedisUrl(url)).toMatchObject(expected));

it.each([
  ['cache:6379', 'must look like'],
  ['redis://:a/secret@cache', 'written %2F'],
  ['redis://me:1?secret@cache', 'unknown option'],
  ['redis://cache:70000', 'not name:port'],
  ['redis://a,b', 'needs redis+cluster://'],
  ['redis://cache/main', "database's number"],
  ['redis+cluster://a/1', 'only database 0'],
  ['redis+sentinel://a', "primary's name"],
  ['redis://cache?tls_ca=ca.pem', 'must begin with rediss'],
  ['rediss://cache?tls_cacert=ca.pem', 'This form takes family, tls_ca'],
  [`rediss://cache?tls_ca=${folder}/absent`, 'cannot be read (ENOENT)'],
  [`rediss://cache?tls_ca=${text}`, 'is not PEM'],
  [`rediss://cache?tls_cert=${broken}`, 'tls_cert and tls_key together'],
  [`rediss://cache?tls_cert=${broken}&tls_key=${broken}`, 'cannot be used'],
])('refuses a wrong form, and says why (%#)', (url, why) => {
  expect(() => parseRedisUrl(url)).toThrow(why);
  expect(() => parseRedisUrl(url)).not.toThrow('secret');
});

it('takes any password that is encoded, and never shows one that is not', () => {
  const check = (password: string) => {
    const urlWith = (written: string) => `redis+cluster://:${written}@a,b`;
    expect(parseRedisUrl(urlWith(encodeURIComponent(password))).server.password).toBe(password);
    let shown: string;
    try {
      shown = parseRedisUrl(urlWith(`secret${password}secret`)).label;
    } catch (error) {
      shown = messageOf(error);
    }
    expect(shown).not.toContain('secret');
  };
  fc.assert(fc.property(fc.string({ minLength: 1 }), check), { seed: 1, numRuns: 500 });
});
