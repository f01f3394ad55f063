import { startFakeModel } from '@convoke/testing';
import type { Browser } from 'playwright-core';
import { launchBrowser } from '../../../test/browser/launch';
import { attach, Client } from '../../../test/support/client';
import { write } from '../../../test/support/plays';
import { median } from '../median';
import { shownAt } from './measure';

const SIZES = [5, 500] as const;
const LINES = 200;
const CALLS_IN_REPLY = 100;
const LOADS = 5;
const TARGET_RATIO = 2;

const pathOf = (n: number) => `src/part-${Math.floor(n / 25)}/module-${n}.ts`;
/** Every file differs from every other, and has three changed lines. */
const sourceOf = (n: number, word: string) =>
  Array.from(
    { length: LINES },
    (_, line) => `export const value${line} = '${line % 70 === 9 ? word : 'kept'} ${n}';\n`,
  ).join('');

async function usableMs(
  browser: Browser,
  { url, token }: Client,
  run: string,
  size: number,
): Promise<number> {
  const localStorage = [{ name: 'convoke.token', value: token ?? '' }];
  const page = await browser.newPage({
    storageState: { cookies: [], origins: [{ origin: url, localStorage }] },
    viewport: { width: 1280, height: 1200 },
  });
  const start = Date.now();
  await page.goto(`${url}/#/runs/${run}/review`, { waitUntil: 'commit' });
  const painted = await Promise.all([
    shownAt(page, 'main', `${size} files changed`),
    shownAt(page, '[aria-label="Changed files"]', 'module-0.ts'),
    shownAt(page, '.diff', 'after 0'),
  ]);
  await page.close();
  return Math.max(...painted) - start;
}

/** Times a review's tree and first diff. Each load is of a run that nobody has opened, so no cache of the gateway helps. */
export async function timeReview(url: string, token: string): Promise<string> {
  const api = new Client(url, token);
  let size = 0;
  const model = await startFakeModel({
    editor: ({ step }) => {
      const first = step * CALLS_IN_REPLY;
      const length = Math.min(CALLS_IN_REPLY, size - first);
      return length > 0
        ? Array.from({ length }, (_, n) => write(pathOf(first + n), sourceOf(first + n, 'after')))
        : 'Done.';
    },
  });
  const browser = await launchBrowser();
  try {
    await api.send('PUT', '/v1/teams/editor', {
      name: 'editor',
      agents: [{ name: 'editor', role: 'lead' }],
      models: {
        default_model: 'fake/bench',
        providers: { fake: { base_url: model.url, context_window: 1e7 } },
      },
      budget: { max_tokens: 1e9 },
    });
    const times = SIZES.map((): number[] => []);
    for (let load = 0; load < LOADS; load++)
      for (const [index, files] of SIZES.entries()) {
        size = files;
        const before = Array.from({ length: files }, (_, n) => [pathOf(n), sourceOf(n, 'before')] as const);
        const run = await api.finish('Edit every file.', {
          team: 'editor',
          ...attach(Object.fromEntries(before)),
        });
        if (run.status !== 'completed') throw new Error(`The run is ${run.status}: ${run.reason}`);
        times[index]?.push(await usableMs(browser, api, run.id, files));
      }
    const [few = NaN, many = NaN] = times.map(median);
    return `A diff of ${SIZES[1]} files: usable in ${many} ms (median), and of ${SIZES[0]} in ${few} ms; ${(many / few).toFixed(2)} times as long, with a target of ${TARGET_RATIO}`;
  } finally {
    await browser.close();
    await model.stop();
  }
}
