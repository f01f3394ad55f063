import type { AgentDetail } from '@convoke/contracts';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

test('an unfit agent is not offered to a team, and a setting is refused at its field, kept through a reload and saved alone', async () => {
  const { api } = await Stack.start(teamOf([LEAD, { name: 'coder', check: 'npm test' }]), {});
  await api.post('/v1/agents', { agent_key: 'asleep', status: 'inactive' });
  await api.post('/v1/agents', { agent_key: 'outsider', acp: 'opencode' });
  const admin = await Visitor.arrive(browser, api);
  const { page } = admin;

  await admin.go('Teams', 'team', 'Settings');
  await admin.sees('This team comes from a team file');
  const members = page.getByRole('group', { name: 'Members' });
  await admin.sees('Not offered: asleep is inactive.', members);
  expect(await members.locator('label').allTextContents()).toEqual(['coder', 'outsider']);
  expect(await page.getByLabel('Lead', { exact: true }).locator('option').allTextContents()).toEqual([
    'Choose an agent',
    'coder',
    'lead',
  ]);
  await admin.sees('outsider is an outside agent');

  await admin.go('Agents', 'coder');
  await admin.fill({
    Network: 'Only listed hosts',
    'Allowed hosts': 'https://example.org/x',
    'Daily cap in tokens': '9000',
  });
  await admin.press('Save');
  await admin.sees('must be a host with no scheme', page.locator('[data-field="settings.network"]'));
  await page.reload();
  await admin.fill({ 'Allowed hosts': 'example.org' });
  const sent = page.waitForRequest((request) => request.method() === 'PUT');
  await admin.press('Save');
  await admin.sees('Saved.');
  const settings = { network: ['example.org'], budget: { daily: { max_tokens: 9000 } } };
  expect((await sent).postDataJSON()).toEqual({ settings });
  expect((await api.get<AgentDetail>('/v1/agents/coder')).settings).toMatchObject({
    ...settings,
    check: 'npm test',
  });
});
