import { setTimeout as sleep } from 'node:timers/promises';
import { hang, startFakeModel, type Call, type Reply } from '@convoke/testing';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../../../test/browser/launch';
import { Client } from '../../../test/support/client';
import { createTask, write } from '../../../test/support/plays';

const TASKS = 2000;
const EVENTS = 10_000;
const CALLS_IN_REPLY = 100;
const LOADS = 11;
const UPDATES = 20;

export interface Timing {
  subject: string;
  usableMs: number[];
  updateMs: number[];
}

/** Replies that make `size` calls in all, and then one that never comes, which keeps the run live and still. */
function playOf(size: number, callOf: (n: number) => Call) {
  const replies = size / CALLS_IN_REPLY;
  let reached = () => {};
  const still = new Promise<void>((resolve) => (reached = resolve));
  const play = ({ step }: { step: number }): Reply =>
    step < replies
      ? Array.from({ length: CALLS_IN_REPLY }, (_, n) => callOf(step * CALLS_IN_REPLY + n))
      : (reached(), hang);
  return { play, still };
}

/** The time at which the first frame that shows `text` within `selector` has been painted. */
export const shownAt = (page: Page, selector: string, text: string) =>
  page.evaluate<number>(`new Promise(function look(resolve) {
    requestAnimationFrame(() => document.querySelector(${JSON.stringify(selector)})?.textContent.includes(${JSON.stringify(text)})
      ? setTimeout(() => resolve(Date.now())) : look(resolve));
  })`);

interface Screen {
  subject: string;
  route: string;
  /** What it shows once all is loaded. */
  usable: [selector: string, text: string][];
  change(n: number): Promise<unknown>;
  changed(n: number): [selector: string, text: string];
}

async function time(browser: Browser, { url, token }: Client, screen: Screen): Promise<Timing> {
  const timing: Timing = { subject: screen.subject, usableMs: [], updateMs: [] };
  for (let load = 1; load <= LOADS; load++) {
    // A context of its own has nothing cached.
    const storageState = {
      cookies: [],
      origins: [{ origin: url, localStorage: [{ name: 'convoke.token', value: token ?? '' }] }],
    };
    const page = await browser.newPage({ storageState, viewport: { width: 1280, height: 1200 } });
    const start = Date.now();
    await page.goto(`${url}/#${screen.route}`, { waitUntil: 'commit' });
    timing.usableMs.push(
      Math.max(...(await Promise.all(screen.usable.map((sign) => shownAt(page, ...sign))))) - start,
    );
    for (let n = 0; load === LOADS && n < UPDATES; n++) {
      await sleep(500);
      const shown = shownAt(page, ...screen.changed(n));
      const sent = Date.now();
      await screen.change(n);
      timing.updateMs.push((await shown) - sent);
    }
    await page.close();
  }
  return timing;
}

export async function timeDashboard(url: string, token: string): Promise<Timing[]> {
  const api = new Client(url, token);
  const planner = playOf(TASKS, (n) => createTask(`Task ${n}.`));
  // A tool call is two events.
  const writer = playOf(EVENTS / 2, (n) => write(`notes/${n % CALLS_IN_REPLY}.md`, `Note ${n}`));
  const model = await startFakeModel({ planner: planner.play, writer: writer.play });
  const browser = await launchBrowser();
  async function fill(name: string, still: Promise<void>): Promise<string> {
    await api.send('PUT', `/v1/teams/${name}`, {
      name,
      // Only the one agent of a team both leads and writes files.
      agents: [{ name, role: 'lead' }, ...(name === 'writer' ? [] : [{ name: 'worker' }])],
      models: {
        default_model: 'fake/bench',
        providers: { fake: { base_url: model.url, context_window: 1e7, timeout: '1h' } },
      },
      budget: { max_delegations: TASKS, max_tokens: 1e9 },
    });
    const id = await api.start('Fill the screen.', { team: name });
    for (;;) {
      if (await Promise.race([still.then(() => true), sleep(2000)])) return id;
      const { status, reason } = await api.run(id);
      if (status !== 'running') throw new Error(`The run is ${status}: ${reason}`);
    }
  }
  try {
    const [boardRun, longRun] = [await fill('planner', planner.still), await fill('writer', writer.still)];
    const { tasks } = await api.run(boardRun);
    await api.post(`/v1/runs/${longRun}/messages`, { text: 'The last event.' });
    return [
      await time(browser, api, {
        subject: `A board of ${TASKS} tasks`,
        route: '/board',
        usable: [
          ['[aria-label="To-Do"]', TASKS.toLocaleString('en')],
          ['[aria-label="To-Do tasks"]', 'Task'],
        ],
        change: (n) =>
          api.post('/v1/tasks/bulk', { action: 'cancel', tasks: [{ run_id: boardRun, id: tasks[n]?.id }] }),
        changed: (n) => ['[aria-label="Done"]', tasks[n]?.title ?? ''],
      }),
      await time(browser, api, {
        subject: `A run of over ${EVENTS} events`,
        route: `/runs/${longRun}`,
        usable: [['[aria-label="Steps"]', 'The last event.']],
        change: (n) => api.post(`/v1/runs/${longRun}/messages`, { text: `Update ${n}.` }),
        changed: (n) => ['[aria-label="Steps"]', `Update ${n}.`],
      }),
    ];
  } finally {
    await browser.close();
    await model.stop();
  }
}
