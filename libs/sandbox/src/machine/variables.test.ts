import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { fakeHome, SECRET } from './fake-home.suite';
import { withoutUrlCredentials } from './urls';

const CERTIFICATE = '-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n';
const KEY = `-----BEGIN PRIVATE KEY-----\n${SECRET}\n-----END PRIVATE KEY-----\n`;

test('passes on mirrors and certificates with their files, and no other variable', async () => {
  const { inspect } = fakeHome({
    'ca/both.pem': KEY + CERTIFICATE,
    'ca/notes.txt': SECRET,
    'certs/0a1b2c3d.0': '-> office.pem',
    'certs/office.pem': CERTIFICATE,
    'certs/server.pem': KEY,
    'wheels/six.whl': '',
    'Downloads/six.whl': '',
    'Downloads/taxes.pdf': SECRET,
  });
  const { machine, read, missing, leaks } = await inspect({
    ...{ OPENAI_API_KEY: SECRET, NPM_TOKEN: SECRET, npm_config__auth: SECRET, UV_INDEX_A_PASSWORD: SECRET },
    ...{ CARGO_REGISTRIES_A_TOKEN: SECRET, CARGO_HOME: '/elsewhere', GOMODCACHE: '/elsewhere' },
    NODE_EXTRA_CA_CERTS: '~/ca/both.pem',
    SSL_CERT_DIR: '~/certs',
    PIP_FIND_LINKS: '~/wheels file://~/Downloads',
    PIP_INDEX_URL: `https://me:${SECRET}@mirror.test/simple`,
    npm_config_registry: 'https://mirror.test/npm/',
    GOFLAGS: `-mod=mod -ldflags=-X=main.key=${SECRET}`,
    MAVEN_OPTS: `-Xmx1g -Djavax.net.ssl.trustStoreType=JKS -Dhttps.proxyHost=proxy.test -Dhttps.proxyPassword=${SECRET}`,
  });
  expect(leaks).toEqual([]);
  expect(machine.env).toMatchObject({
    PIP_INDEX_URL: 'https://mirror.test/simple',
    npm_config_registry: 'https://mirror.test/npm/',
    GOFLAGS: '-mod=mod',
    MAVEN_OPTS: '-Xmx1g -Djavax.net.ssl.trustStoreType=JKS',
  });
  expect(Object.values(machine.env)).not.toContain('/elsewhere');
  expect([read('ca/both.pem'), read('certs/0a1b2c3d.0')]).toEqual([CERTIFICATE, CERTIFICATE]);
  expect(missing(['wheels/six.whl', 'Downloads/six.whl'])).toEqual([]);
  expect(machine.networkEnv).toEqual({});
});

test('gives proxies only to a command with the network, without passwords, and never for localhost', async () => {
  const { machine } = await fakeHome({}).inspect({
    HTTPS_PROXY: `http://me:${SECRET}@proxy.test:3128`,
    http_proxy: `me:${SECRET}@proxy.test:3128`,
    NO_PROXY: '.office.test, localhost',
  });
  const direct = '.office.test,localhost,127.0.0.1,::1,sandbox';
  expect(machine.networkEnv).toEqual({
    HTTPS_PROXY: 'http://proxy.test:3128',
    http_proxy: 'proxy.test:3128',
    NO_PROXY: direct,
    no_proxy: direct,
  });
  expect(Object.keys(machine.env).filter((name) => /proxy/i.test(name))).toEqual([]);
});

test.each([
  ['https://a.test/@scope/x', 'https://a.test/@scope/x'],
  ['https://me:pw@a.test/feed@Local/npm/', 'https://a.test/feed@Local/npm/'],
  ['https://token@a.test,https://me:pw@b.test|direct', 'https://a.test,https://b.test|direct'],
  ['https://a.test,https://me:pw@b.test', 'https://a.test,https://b.test'],
  ['office=sparse+https://me@mail.test:pw@a.test/', 'office=sparse+https://a.test/'],
  ['https://a.test/simple?token=pw https://b.test/t/pw/main', 'https://a.test/simple https://b.test/main'],
  ['https://me:pw@a.test?token=pw', 'https://a.test'],
  ['https://me:pw@${HOST}/x', 'https://${HOST}/x'],
  ['http://me:pw@[::1]:80', 'http://[::1]:80'],
  ['file:///srv/a@b/wheels', 'file:///srv/a@b/wheels'],
])('reads %s as %s', (value, clean) => expect(withoutUrlCredentials(value)).toBe(clean));

test('removes any user and password, even unescaped', () => {
  const password = fc.stringMatching(/^[a-z][a-z\d!#$%&*+:=?@^_-]{0,12}$|^[a-z]{1,5}[/,|][a-z]{1,5}$/);
  fc.assert(
    fc.property(fc.emailAddress(), password, fc.domain(), (email, word, host) => {
      const user = email.replaceAll(/[/|]/g, '');
      expect(withoutUrlCredentials(`https://${user}:${word}@${host}/x`)).toBe(`https://${host}/x`);
    }),
    { seed: 1, numRuns: 500 },
  );
});
