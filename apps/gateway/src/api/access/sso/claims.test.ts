import { expect, test } from '@jest/globals';
import { rightsIn, type Claims } from './claims';
import { readSsoSettings, type SsoSettings } from './settings';

const NEEDED = {
  CONVOKE_OIDC_ISSUER: 'https://id.example.org',
  CONVOKE_OIDC_CLIENT_ID: 'convoke',
  CONVOKE_OIDC_CLIENT_SECRET: 'secret',
};
const settingsOf = (env: object = {}) => readSsoSettings({ ...NEEDED, ...env }) as SsoSettings;
const rights = (claims: Claims, env?: object) => rightsIn(claims, settingsOf(env));
const only = (role: string, ...teams: string[]) => ({ role, reach: { teams, workers: [] } });

test.each([
  {},
  { roles: [] },
  { roles: 'owner' },
  { roles: { admin: false } },
  { groups: ['admin'] },
  { teams: '*' },
])('the claims %j give nothing', (claims) => expect(rights(claims)).toBeUndefined());

test.each([[undefined], [null], [''], [[]], [['']], [true], [{ '*': 1 }], [['Manager']]])(
  'a teams claim of %j reaches no team',
  (teams) => expect(rights({ roles: 'operator', teams })).toEqual(only('operator')),
);

test('a claim is a text or a list, and the highest role counts', () => {
  expect(rights({ roles: 'viewer, Operator', teams: 'b, a team' })).toEqual(only('operator', 'a team', 'b'));
  expect(rights({ roles: ['viewer', 7], teams: ['*'] })).toEqual({ role: 'viewer', reach: 'everything' });
  expect(rights({ roles: ['admin'], teams: ['a'] })).toEqual({ role: 'admin', reach: 'everything' });
});

test('a claim is found inside others, also where their names have dots', () => {
  const env = {
    CONVOKE_OIDC_ROLE_CLAIM: 'resource_access.convoke.app.roles',
    CONVOKE_OIDC_TEAMS_CLAIM: 'https://example.org/teams',
  };
  const claims = {
    roles: 'admin',
    resource_access: { 'convoke.app': { roles: ['viewer'] } },
    'https://example.org/teams': 'a',
  };
  expect(rights(claims, env)).toEqual(only('viewer', 'a'));
});

test("groups give roles and teams, and a lower role's teams do not come with a higher one", () => {
  const env = {
    CONVOKE_OIDC_GROUPS: JSON.stringify({
      '*': { role: 'viewer', teams: ['*'] },
      'cn=eng,dc=acme': { role: 'operator', teams: ['software'] },
      support: { teams: ['desk'] },
    }),
  };
  expect(rights({ groups: ['constructor'] }, env)).toEqual({ role: 'viewer', reach: 'everything' });
  expect(rights({ groups: 'cn=eng,dc=acme' }, env)).toEqual(only('operator', 'software'));
  expect(rights({ groups: ['cn=eng,dc=acme', 'support'] }, env)).toEqual(
    only('operator', 'desk', 'software'),
  );
});

test.each([
  ['CONVOKE_OIDC_ISSUER', 'http://id.example.org', 'only on loopback'],
  ['CONVOKE_OIDC_ISSUER', 'http://127.0.0.1.example.org', 'only on loopback'],
  ['CONVOKE_OIDC_ISSUER', 'id.example.org', 'https://'],
  ['CONVOKE_OIDC_CLIENT_SECRET', ' ', 'is not set'],
  ['CONVOKE_OIDC_GROUPS', 'eng=operator', 'must be JSON'],
  ['CONVOKE_OIDC_GROUPS', '{"eng": {"role": "boss"}}', 'viewer, operator, admin'],
  ['CONVOKE_OIDC_GROUPS', '{"*": {"role": "admin"}}', 'everyone an admin'],
  ['CONVOKE_OIDC_SESSION', '31d', 'from 1m to 30d'],
])('%s=%s is refused by its name', (name, value, cause) => {
  expect(() => settingsOf({ [name]: value })).toThrow(new RegExp(`^${name}.*${cause}`));
});

test('plain HTTP is taken on loopback, and empty variables leave single sign-on off', () => {
  for (const issuer of ['http://localhost:9000', 'http://127.0.0.1:9000', 'http://[::1]:9000'])
    expect(settingsOf({ CONVOKE_OIDC_ISSUER: issuer }).issuer).toBe(issuer);
  expect(readSsoSettings({ CONVOKE_OIDC_ISSUER: '', CONVOKE_OIDC_SESSION: '1h' })).toBeUndefined();
});
