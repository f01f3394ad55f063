// The built dashboard in Chromium, on the real services. The model plays a script.
import type { ConversationView } from '@convoke/contracts';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { Stack } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

test("search works in both themes and on a phone, and a rename overwrites nobody's", async () => {
  const { api } = await Stack.start(
    { name: 'shop', agents: [{ name: 'clerk', role: 'lead' }] } as { name: string },
    {
      clerk: () =>
        'I looked through all of the orders for March, and the invoice for <b>Café Zürich</b> was sent twice.',
    },
  );
  await (await api.human('ann')).finish('Find the late invoices', { team: 'shop' });
  await api.finish(`Why did the customer complain? ${'Look closely at everything. '.repeat(9)}`, {
    team: 'shop',
  });
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Runs');
  await visitor.fill({ 'Search runs': 'invoice zurich' });
  await visitor.sees('Zürich</b>');
  await visitor.inspect('runs-search');
  await visitor.fill({ 'Asked by': 'ann' });
  await visitor.row('Why did').waitFor({ state: 'detached' });
  await visitor.fill({ Status: 'Failed' });
  await visitor.sees('No run matches');
  await visitor.inspect('runs-search-empty');

  await page.goto(`${api.url}/#/chat?query=customer&team=shop&since=2020-01-01`);
  await visitor.sees('Why did', page.getByRole('navigation', { name: 'Conversations' }));
  await visitor.inspect('chat-search');
  await page.getByRole('link', { name: 'Why did' }).click();
  await visitor.sees('was sent twice');
  await visitor.inspect('chat-titled');
  await visitor.tabTo('Filters');
  await page.getByLabel('From').waitFor({ state: 'detached' });
  await visitor.press('Rename conversation');
  await visitor.fill({ Title: 'Mine' });
  const { conversations } = await api.get<{ conversations: ConversationView[] }>('/v1/conversations');
  await api.send('PATCH', `/v1/conversations/${conversations[0]?.id}`, { title: 'Theirs' });
  await visitor.sees('Theirs', page.locator('.conversations'));
  await visitor.press('Save');
  await visitor.sees('Theirs', visitor.region('What changed'));
  await visitor.inspect('chat-rename');
  expect(await page.getByLabel('Title', { exact: true }).inputValue()).toBe('Mine');
});
