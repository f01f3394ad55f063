import { PROFILES } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseTeamFile } from '../parse';
import { teamFileOf } from '../write';
import { channelsFromEnv } from './channels';
import { profileFor } from './choice';
import { teamOfProfile } from './team';

test.each([
  ['Compare the top Go agent runtimes and propose our launch angle', 'research'],
  ['Prepare an incident response brief for the sev1 outage', 'incident'],
  ['Draft the launch update', 'content'],
  ['Launch the public MVP and de-risk the first release', 'software'],
  ['FIX THE FAILING TESTS', 'software'],
  ['Write a Python script that renames files', 'software'],
  ['Write a blog post about our API', 'content'],
  ['Investigate why checkout is down', 'incident'],
  ['Why do we see 502s?', 'incident'],
  ['帮我调研一下竞品', 'research'],
  ['线上故障，请找出根因', 'incident'],
  ['What is the capital of Peru?', 'assistant'],
  ['Which prefix does the latest postcode have?', 'assistant'],
  ['', 'assistant'],
])('"%s" goes to the %s profile', (task, profile) => {
  expect(profileFor(task)).toBe(profile);
});

test('a word counts once however often it stands, and pasted material far down not at all', () => {
  expect(profileFor(`Draft a note. ${'log '.repeat(50)}`)).toBe('content');
  expect(profileFor(`Sum this up:${' '.repeat(2000)}incident outage`)).toBe('assistant');
});

test('any text gets a profile, and one that is named is never overruled', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.constantFrom(...PROFILES), (task, named) => {
      expect(PROFILES).toContain(profileFor(task));
      expect(profileFor(`incident ${task}`, named)).toBe(named);
    }),
    { seed: 5 },
  );
});

test.each(PROFILES)('the saved %s team reads back the same, with no warning and no secret', (profile) => {
  const channels = channelsFromEnv({ TELEGRAM_BOT_TOKEN: 'the-secret', TELEGRAM_CHAT_ID: '1,2' });
  const team = { ...teamOfProfile(profile), channels };
  const file = teamFileOf(team);
  expect(parseTeamFile(file, 'team.yaml')).toEqual({ team, warnings: [] });
  expect(file).not.toContain('the-secret');
});

test('a channel is on only with all of its credentials, and is a webhook only with a secret to check', () => {
  expect(channelsFromEnv({ TELEGRAM_BOT_TOKEN: ' ', TELEGRAM_CHAT_ID: '1', FEISHU_APP_ID: 'a' })).toEqual([]);
  const [telegram, feishu] = channelsFromEnv({
    TELEGRAM_BOT_TOKEN: 't',
    FEISHU_APP_ID: 'a',
    FEISHU_APP_SECRET: 's',
    FEISHU_CHAT_ID: 'c',
    FEISHU_ENCRYPT_KEY: 'k',
  });
  expect([telegram?.mode, telegram?.allow_from, telegram?.dm_policy]).toEqual([undefined, [], 'pairing']);
  expect(feishu).toMatchObject({ enabled: true, mode: 'webhook', allow_from: ['env:FEISHU_CHAT_ID'] });
});
