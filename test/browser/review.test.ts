// The built dashboard in Chromium, on the real services and real git. The model plays a script.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { tempFolder, tempRepository } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { forAllTests } from '../support/clean-up';
import { write } from '../support/plays';
import { Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

const STEAL = `document.title = 'ran'; fetch('/bait?' + localStorage.getItem('convoke.token'))`;
const HOSTILE = {
  'page.html': `<img src="/bait.png"><script>${STEAL}</script>`,
  'logo.svg': `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><image href="/bait.png" width="9" height="9"/><script>${STEAL}</script></svg>`,
};

let browser: Browser;
let stack: Stack;
let repository: Awaited<ReturnType<typeof tempRepository>>;
let run: RunView;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());
forAllTests(async () => {
  repository = await tempRepository({ 'cart.js': 'const tax = 0.1;\nconst fee = 2;\n' });
  const team = teamOf(['solo'], {
    repository: { path: repository.folder, check: 'grep 0.2 cart.js' },
  });
  stack = await Stack.start(team, {
    solo: ({ step, all }) =>
      step === 0 && !all.includes('review of your changes')
        ? [
            write('cart.js', 'const tax = 0.2;\nconst fee = 2;\n'),
            ...Object.entries(HOSTILE).map(([path, content]) => write(path, content)),
          ]
        : 'Done.',
  });
  run = await stack.api.finish('Raise the tax');
});

test('a produced page or drawing never runs: in a preview, a new tab, a download or from the files API', async () => {
  const { api } = stack;
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  const context = page.context();
  const baited: string[] = [];
  context.on('response', (response) => response.url().includes('/bait') && baited.push(response.url()));
  await visitor.go('Runs', 'Raise the tax', 'Files');
  for (const [name, content] of Object.entries(HOSTILE)) {
    await visitor.press(new RegExp(`^${name}`));
    if (name === 'logo.svg') {
      expect(await page.getByRole('img', { name }).getAttribute('src')).toMatch(/^data:image\/png;/);
      await visitor.press('Source');
    }
    await visitor.sees(content, visitor.region(name));
    const [saved] = await Promise.all([page.waitForEvent('download'), visitor.press('Download')]);
    expect(readFileSync(await saved.path(), 'utf8')).toBe(content);

    // The download's own address has the dashboard's origin, and a proxy may add the token to any request.
    const tab = await context.newPage();
    await tab.setExtraHTTPHeaders({ Authorization: `Bearer ${api.token}` });
    const address = `${api.url}/v1/runs/${run.id}/files/${name}`;
    for (const url of [saved.url(), address])
      await expect(tab.goto(url)).rejects.toThrow(/Download is starting/);

    // Even a browser that shows an attachment gives it no origin and no script.
    await tab.route(address, async (route) => {
      const response = await route.fetch({ headers: { Authorization: `Bearer ${api.token}` } });
      await route.fulfill({ response, headers: { ...response.headers(), 'content-disposition': 'inline' } });
    });
    await tab.goto(address);
    expect(await tab.evaluate('[origin, document.title]')).toEqual(['null', '']);
    await tab.close();
  }
  expect(await page.title()).toContain('Raise the tax');
  expect(baited).toEqual([]);
});

test('comments on lines outlast a reload and a lost reply, and go back as one follow-up', async () => {
  const { api, model } = stack;
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Runs', 'Raise the tax', 'Review');
  await visitor.sees('3 files changed');
  await visitor.sees('Passed', visitor.region('Checks'));
  await visitor.region('Checks').getByText('grep 0.2 cart.js').click();
  await visitor.sees('const tax = 0.2;', visitor.region('Checks'));
  await page.waitForURL(/\/review\?file=cart\.js$/);

  const folder = tempFolder();
  for (const name of ['patch', 'branch']) {
    const [saved] = await Promise.all([page.waitForEvent('download'), visitor.press(`Download ${name}`)]);
    await saved.saveAs(join(folder, name));
  }
  await repository.git('apply', '--check', join(folder, 'patch'));
  expect(await repository.git('bundle', 'list-heads', join(folder, 'branch'))).toContain(run.git?.commit);

  await page.getByRole('button', { name: /^cart\.js Changed \+1 −1$/ }).press('Enter');
  await page.keyboard.press('Tab');
  expect(await page.locator(':focus').textContent()).toBe('Changes');
  await visitor.tabTo('Comment on removed line 1');
  await page.keyboard.type('Keep this for books.');
  await page.keyboard.press('Control+Enter');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.keyboard.type('Name this');
  await page.reload();
  await visitor.sees('Keep this for books.');
  expect(await page.getByLabel('Comment', { exact: true }).inputValue()).toBe('Name this');
  await visitor.fill({ Comment: 'Name this rate.' });
  await visitor.press('Add comment');

  await page.route('**/review', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await visitor.press('Send review');
  await visitor.fill({ Summary: 'Nearly there.' });
  await visitor.press('Send');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  await visitor.submit('Send');
  await page.getByRole('heading', { name: "Address admin's review of your changes (2 comments)." }).waitFor();

  const { runs } = await api.get<{ runs: RunView[] }>('/v1/runs');
  expect(runs.map(({ conversation }) => conversation)).toEqual([run.conversation, run.conversation]);
  const followUp = await api.ended(runs[0]?.id ?? '');
  expect(followUp).toMatchObject({ status: 'completed', git: { base: run.git?.commit } });
  const heard = model.of('solo').at(-1)?.all ?? '';
  expect(heard.split('Nearly there.')).toHaveLength(2);
  expect(heard).toContain(
    'cart.js, removed line 1 (numbered as before the change):\n> const tax = 0.1;\nKeep this for books.',
  );
  expect(heard).toContain('cart.js, line 1:\n> const tax = 0.2;\nName this rate.');
  await visitor.follow('Review');
  await visitor.follow('Review the earlier run');
  await visitor.sees('const fee = 2;');
  expect(await page.getByText('Keep this for books.').count()).toBe(0);
});
