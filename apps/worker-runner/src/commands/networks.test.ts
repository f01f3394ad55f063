import { teamSchema } from '@convoke/contracts';
import { noIsolation, seatbelt } from '@convoke/sandbox';
import { expect, test } from '@jest/globals';
import { requireEnforceable } from './networks';

const teamWith = (sandbox: object) => teamSchema.parse({ name: 'team', agents: [{ name: 'solo' }], sandbox });

test('a list of hosts and credentials are refused where nothing could enforce them', () => {
  const credentials = [{ variable: 'A', url: 'https://a.test', headers: {} }];
  expect(() => requireEnforceable(teamWith({}), ['a.test'], seatbelt)).toThrow(/list of hosts .* on macOS/);
  expect(() =>
    requireEnforceable(teamWith({ credentials, run_commands_without_sandbox: true }), true, noIsolation),
  ).toThrow(/sandbox.credentials .* with run_commands_without_sandbox/);
  expect(() => requireEnforceable(teamWith({}), true, seatbelt)).not.toThrow();
});
