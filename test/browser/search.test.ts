// The built dashboard in Chromium, on the real services. The model plays a script.
import { until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser, Locator } from 'playwright-core';
import { Stack } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const shows = (links: Locator, ...texts: string[]) =>
  until(`it lists ${texts.join(', ')}`, async () => (await links.allTextContents()).join() === texts.join());

test('filters stay in the address of their own page, and a conversation keeps a title that can be changed', async () => {
  const { api } = await Stack.start(
    ['shop', 'lab'].map((name) => ({ name, agents: [{ name, role: 'lead' }] })),
    { shop: () => 'The invoice is sent.', lab: () => 'Measured.' },
  );
  await api.finish('Bill the café', { team: 'shop', conversation: 'c' });
  await api.finish('And the bakery', { team: 'shop', conversation: 'c' });
  await api.finish('Weigh the invoice & stamp', { team: 'lab' });
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  const runs = page.getByRole('row').getByRole('link');
  const address = () => page.url().slice(api.url.length);

  await visitor.go('Runs');
  await page.getByRole('searchbox', { name: 'Search runs' }).pressSequentially('INVOICE &');
  await shows(runs, 'Weigh the invoice & stamp');
  await visitor.fill({ 'Search runs': 'invoice', Team: 'shop' });
  await shows(runs, 'And the bakery', 'Bill the café');
  await visitor.sees('The invoice is sent.', visitor.row('Bill the café'));
  expect(address()).toBe('/#/runs?query=invoice&team=shop');
  await visitor.go('Task Board');
  expect(address()).toBe('/#/board');
  await visitor.fill({ Team: 'lab' });
  expect(address()).toBe('/#/board?team=lab');
  await page.goBack();
  await page.goBack();
  await page.reload();
  await shows(runs, 'And the bakery', 'Bill the café');
  expect(await page.getByRole('searchbox').inputValue()).toBe('invoice');
  await visitor.fill({ To: '2020-01-01' });
  await visitor.sees('No run matches');
  await visitor.press('Clear filters');
  await shows(runs, 'Weigh the invoice & stamp', 'And the bakery', 'Bill the café');

  const titles = page.getByRole('navigation', { name: 'Conversations' }).locator('strong');
  await visitor.go('Chat');
  await shows(titles, 'Weigh the invoice & stamp', 'Bill the café');
  await visitor.fill({ 'Search conversations': 'bakery' });
  await shows(titles, 'Bill the café');
  await titles.click();
  await visitor.press('Rename conversation');
  await visitor.fill({ Title: 'March bills' });
  await visitor.submit();
  await page.reload();
  await shows(titles, 'March bills');
  await page.getByRole('heading', { name: 'March bills' }).waitFor();
});
