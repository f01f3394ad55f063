import { BLOCK_RUNS } from '@convoke/domain/lists';
import { until } from '@convoke/testing';
import pMap from 'p-map';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../../../test/browser/launch';
import type { Client } from '../../../test/support/client';
import type { Installation } from '../../../test/support/growth/conversation';
import { copyRun, makeOriginal, MODEL_SCRIPT, teamNamed } from '../../../test/support/growth/copied-runs';
import { keysOf } from '../../../test/support/stored';
import { withInstallation } from '../growth/installation';
import { median } from '../median';
import { shownAt } from './measure';

const RUNS = 20_000;
const [REQUEST_WORDS, ANSWER_WORDS, VOCABULARY] = [20, 200, 30_000];
const LOADS = 9;
const TARGET_RATIO = 2;
const SYLLABLES = [...'bcdfghklmnprstvw'].flatMap((first) =>
  ['a', 'e', 'i', 'o', 'u', 'er', 'an'].map((rest) => first + rest),
);

const taskOf = (n: number) => `Order ${n}:`;
const CASES = [
  { label: 'the plain list', query: '', shows: taskOf(RUNS - 1) },
  { label: 'a common word', query: 'invoice', shows: taskOf(RUNS - 2) },
  { label: 'a word of the oldest run', query: 'marmalade', shows: taskOf(0) },
  { label: 'a word that is nowhere', query: 'porcupine', shows: 'No run matches' },
];

/** Made-up words, as frequent as those of a language: the nth comes up about 1/n as often as the first. */
function prose(length: number): string {
  const wordOf = (rank: number): string =>
    (SYLLABLES[rank % SYLLABLES.length] as string) + (rank < 20 ? '' : wordOf(Math.floor(rank / 23)));
  return Array.from({ length }, () => wordOf(Math.floor(VOCABULARY ** Math.random()))).join(' ');
}

async function fill(installation: Installation): Promise<void> {
  const { bus } = installation;
  const original = await makeOriginal(installation, 'shop');
  const copy = (_: unknown, n: number) => {
    const answer = `${prose(ANSWER_WORDS)} ${n % 2 === 0 ? 'invoice' : ''} ${n === 0 ? 'marmalade' : ''}`;
    const created_at = new Date(Date.UTC(2026, 0) + n * 1000).toISOString();
    const run = { created_at, task: `${taskOf(n)} ${prose(REQUEST_WORDS)}`, answer };
    return copyRun(bus, original, { run, tasks: [{}], approvals: [] });
  };
  await pMap(Array.from({ length: RUNS }), copy, { concurrency: 32 });
  await until(
    'the gateway has caught up',
    async () => (await bus.redis.zcard(bus.keys.index(0, 'search-unfiltered'))) <= BLOCK_RUNS,
  );
}

async function openRuns(browser: Browser, { url, token }: Client): Promise<Page> {
  const localStorage = [{ name: 'convoke.token', value: token ?? '' }];
  const page = await browser.newPage({
    storageState: { cookies: [], origins: [{ origin: url, localStorage }] },
  });
  await page.goto(`${url}/#/runs`);
  return page;
}

/** From a change of the address to the painted list, so that the time to load the page hides nothing. */
async function shownMs(page: Page, load: number, query: string, shows: string): Promise<number> {
  await page.evaluate(`location.hash = '/runs?since=2026-01-02'`);
  await shownAt(page, 'main', 'File the form.');
  const shown = shownAt(page, 'main', shows);
  // A day that excludes nothing, and makes a list that the page has not cached.
  const address = `/runs?query=${query}&until=${3000 + load}-01-01`;
  const start = await page.evaluate<number>(`((now) => (location.hash = '${address}', now))(Date.now())`);
  return (await shown) - start;
}

async function measure(installation: Installation): Promise<string> {
  const { api, bus } = installation;
  await fill(installation);
  const timed = CASES.map((each) => ({ ...each, browser: [] as number[], api: [] as number[] }));
  const browser = await launchBrowser();
  try {
    const page = await openRuns(browser, api);
    for (let load = 0; load < LOADS; load++)
      for (const each of timed) {
        const start = performance.now();
        await api.get(`/v1/runs?limit=30&query=${each.query}`);
        each.api.push(performance.now() - start);
        each.browser.push(await shownMs(page, load, each.query, each.shows));
      }
  } finally {
    await browser.close();
  }
  const sizes = await pMap(await keysOf(bus, '*search*'), (key) =>
    bus.redis.memory('USAGE', key, 'SAMPLES', 0),
  );
  const bytes = sizes.reduce<number>((sum, size) => sum + (size ?? 0), 0) / RUNS;
  const plainMs = median(timed[0]?.browser ?? []);
  const lines = timed.map(({ label, browser, api }) => {
    const ratio = median(browser) / plainMs;
    return `${RUNS} runs, ${label}: shown in ${median(browser)} ms (median), ${ratio.toFixed(2)}x, which ${ratio > TARGET_RATIO ? 'misses' : 'meets'} the target of ${TARGET_RATIO}x; the API answers in ${median(api).toFixed(1)} ms`;
  });
  return [
    ...lines,
    `The search holds ${Math.round(bytes)} bytes of Redis for a run of ${REQUEST_WORDS + ANSWER_WORDS} words`,
  ].join('\n');
}

/** Times the first page of a search against that of the plain list. The runs are copies of a real one, with other words. */
export const timeSearch = () => withInstallation([teamNamed('shop')], MODEL_SCRIPT, measure);
