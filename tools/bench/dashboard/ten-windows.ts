import { hang, startFakeModel } from '@convoke/testing';
import type { Page } from 'playwright-core';
import { launchBrowser } from '../../../test/browser/launch';
import { Relay } from '../../../test/browser/relay';
import { Client } from '../../../test/support/client';

const SCREENS = [
  '/inbox',
  '/runs',
  '/board',
  '/chat',
  '/approvals',
  '/agents',
  '/teams',
  '/spend',
  '/health',
];
const PATIENCE_MS = 30_000;

const summary = (times: number[]) =>
  `${times.toSorted((a, b) => a - b)[times.length >> 1]} ms (median), ${Math.max(...times)} ms at worst`;

/** When the tab's title begins with this count of the inbox. */
const countedAt = (page: Page, count: number) =>
  page.evaluate<number>(`new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error('This window is not live: ' + document.title)), ${PATIENCE_MS});
    (function look() {
      if (Number(/^\\((\\d+)/.exec(document.title)?.[1] ?? 0) === ${count}) resolve(Date.now());
      else setTimeout(look, 10);
    })();
  })`);

/**
 * Ten windows of one browser, on different screens. Each in turn pauses or resumes a run, and all ten must then show
 * the inbox's new count. It throws if an action is not sent or a window falls behind for good.
 */
export async function timeTenWindows(url: string, token: string): Promise<string> {
  const api = new Client(url, token);
  const model = await startFakeModel({ idler: () => hang });
  const [browser, relay] = [await launchBrowser(), new Relay(api)];
  try {
    await relay.start();
    await api.send('PUT', '/v1/teams/idler', {
      name: 'idler',
      agents: [{ name: 'idler' }],
      models: { default_model: 'fake/bench', providers: { fake: { base_url: model.url, timeout: '1h' } } },
    });
    const run = await api.start('Stay live.', { team: 'idler' });
    const { items } = await api.get<{ items: unknown[] }>('/v1/inbox');
    const origin = relay.api.url;
    const context = await browser.newContext({
      storageState: {
        cookies: [],
        origins: [{ origin, localStorage: [{ name: 'convoke.token', value: token }] }],
      },
    });
    context.setDefaultTimeout(PATIENCE_MS);
    const windows: [page: Page, route: string][] = [];
    for (const route of [...SCREENS, `/runs/${run}`]) {
      const page = await context.newPage();
      await page.goto(`${origin}/#${route}`);
      await page.getByRole('navigation', { name: 'Main' }).waitFor();
      windows.push([page, route]);
    }

    const times: number[] = [];
    for (const [turn, [page, route]] of windows.entries()) {
      const pauses = turn % 2 === 0;
      await page.goto(`${origin}/#/runs/${run}`);
      const button = page.getByRole('button', { name: pauses ? 'Pause' : 'Resume', exact: true }).first();
      await button.click({ trial: true });
      const clicked = Date.now();
      await button.click();
      const shown = await Promise.all(
        windows.map(([each]) => countedAt(each, items.length + Number(pauses))),
      );
      times.push(Math.max(...shown) - clicked);
      await page.goto(`${origin}/#${route}`);
    }
    const { streams, writes } = relay;
    await api.post(`/v1/runs/${run}/cancel`);
    return `Ten windows: ${streams} event stream; ${writes.length} of ${windows.length} actions sent; all ten show one in ${summary(times)}`;
  } finally {
    await browser.close();
    await relay.stop();
    await model.stop();
  }
}
