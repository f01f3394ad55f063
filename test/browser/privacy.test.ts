// The built dashboard in Chromium, on the real services. The model plays a script.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { write } from '../support/plays';
import { Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

test('an open tab follows a change of role, lets an approver decide, and leaves no session behind when it signs out', async () => {
  const team = teamOf(['solo'], { approvals: [{ tool: 'write_file', approvers: ['ben'] }] });
  const { api } = await Stack.start(team, { solo: [write('plan.txt', 'The plan'), 'Saved.'] });
  const [ana, ben] = [await api.human('ana'), await api.human('ben', { role: 'admin' })];
  const earlier = await ana.start('Plan the trip to Zanzibar');
  await ana.pending(earlier);
  const visitor = await Visitor.arrive(browser, api.as(null));
  const { page } = visitor;
  await visitor.fill({ Token: ben.token ?? '' });
  await visitor.press('Sign in');
  await visitor.go('Approvals', 'Open the run');
  await visitor.sees('Zanzibar');

  await api.send('PATCH', '/v1/humans/ben', { role: 'operator' });
  await visitor.sees('is private');
  await page.getByRole('link', { name: 'Humans' }).waitFor({ state: 'detached' });
  expect(await page.getByText('Zanzibar').count()).toBe(0);

  await api.post(`/v1/runs/${earlier}/cancel`);
  await visitor.go('Approvals');
  await page.getByRole('article').waitFor({ state: 'detached' });
  const run = await ana.start('Plan the trip to Zanzibar');
  await page.locator(`article a[href$="${run}"]`).waitFor();
  await visitor.press('Approve');
  expect((await ana.ended(run)).status).toBe('completed');

  const session = api.as(await page.evaluate<string>('localStorage.getItem("convoke.token")'));
  await session.get('/v1/me');
  await visitor.press('Sign out');
  await visitor.sees('Sign in to Convoke');
  await expect(session.get('/v1/me')).rejects.toThrow('401');
  expect(await ben.get('/v1/me')).toMatchObject({ name: 'ben' });
});
