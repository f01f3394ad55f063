// The models play scripts, so this proves the screens and not the answers.
import { call } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { Stack } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const KEY = 'the-key-of-the-model';

async function firstVisit() {
  const stack = await Stack.start(
    [],
    { assistant: () => call('greet', { name: 'Ada' }), manager: () => 'Hello.' },
    { key: KEY, env: { CONVOKE_MODEL: undefined, VLLM_BASE_URL: undefined } },
  );
  const visitor = await Visitor.arrive(browser, stack.api);
  await visitor.fill({ Provider: 'Another OpenAI-compatible server', Model: 'house-large', 'API key': KEY });
  const valueOf = (label: string) => visitor.page.getByLabel(label, { exact: true }).inputValue();
  return { stack, visitor, valueOf };
}

test('a form keeps what was typed on the way to another page and through a reload, but stores no password', async () => {
  const { visitor, valueOf } = await firstVisit();
  const { page } = visitor;
  await visitor.go('Runs');
  await page.goBack();
  expect([await valueOf('Model'), await valueOf('API key')]).toEqual(['house-large', KEY]);
  expect(await page.evaluate('JSON.stringify([sessionStorage, localStorage])')).not.toContain(KEY);

  await page.reload();
  await visitor.sees('What you typed earlier is back');
  expect([await valueOf('Provider'), await valueOf('Model')]).toEqual(['custom', 'house-large']);
  await visitor.press('Discard');
  expect([await valueOf('Provider'), await valueOf('Model')]).toEqual(['openai', '']);
});

test('an error stands at its field until that is changed, and an unknown server is not taken for a free one', async () => {
  const { stack, visitor } = await firstVisit();
  const { page } = visitor;
  await visitor.press('Test and save');
  await visitor.sees('This is required.', page.locator('.field', { has: page.locator(':focus') }));
  expect(await page.evaluate('document.activeElement.name')).toBe('base_url');
  await visitor.fill({ Address: stack.model.url });
  expect(await page.getByText('This is required.').count()).toBe(0);

  const saves: string[] = [];
  page.on('request', (request) => request.method() === 'PUT' && saves.push(request.url()));
  await page.getByRole('button', { name: 'Test and save' }).dblclick();
  await visitor.sees('What should be done?');
  expect(saves).toHaveLength(1);
  await visitor.say('Hello?');
  await visitor.sees('Hello.');
  expect(await stack.api.get('/v1/runs')).toMatchObject({ runs: [{ usage: { cost_usd: null } }] });
});
