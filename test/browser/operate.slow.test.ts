// Spend, health and the audit trail, in Chromium, on the real services. The models play scripts.
import { readFile } from 'node:fs/promises';
import { daysAfter } from '@convoke/contracts';
import { httpError, startOwnRedis } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import { delegate } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const address = { base_url: 'env:VLLM_BASE_URL' };
const models = {
  default_model: 'paid/large',
  providers: { own: address, paid: { ...address, price: { input: 100, output: 300 } } },
};

test('spend keeps its period and grouping through a reload, shows caps and what the release stored, and downloads', async () => {
  const { api, bus } = await Stack.start(
    [
      teamOf([LEAD, { name: 'worker', model: 'own/small' }], { models }),
      teamOf(['solo'], {
        name: '研究',
        models,
        budget: { daily: { max_cost_usd: 5 }, monthly: { max_tokens: 2_000_000 } },
      }),
    ],
    { lead: [delegate('worker'), 'Done.'], worker: ['Counted.'], solo: ['Done.'] },
  );
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Spend');
  await visitor.sees('Nothing was spent in this period');
  await visitor.inspect('spend-empty');
  await (await api.human('ann')).finish();
  await api.finish('Count', { team: '研究' });
  const today = new Date().toISOString().slice(0, 10);
  for (const ago of [1, 2, 5, 12])
    await bus.redis.hset(bus.keys.counters(bus.keys.share(`usage-${daysAfter(today, -ago)}`, 0)), {
      [JSON.stringify(['input_tokens', '=cmd', 'lead', false])]: 300 * ago,
      [JSON.stringify(['nano_usd', '=cmd', 'lead', false])]: 3e7 * ago,
    });

  await visitor.fill({ Period: 'Last 7 days' });
  await visitor.press('Person');
  await page.reload();
  await visitor.sees('2,400', visitor.row('not recorded'));
  await visitor.row('ann').waitFor();
  await visitor.sees('Days are in UTC');
  expect(
    await page.getByRole('meter', { name: 'The daily cap of 研究' }).getAttribute('aria-valuetext'),
  ).toMatch(/^\$0\.\d+ of \$5\.00 today$/);
  await visitor.fill({ Period: 'Last 30 days' });
  await visitor.press('Agent');
  await visitor.row('worker · team').waitFor();
  await visitor.inspect('spend-by-agent');
  await visitor.press('Day');
  await visitor.press('Cost');
  await visitor.row(today).waitFor();
  await visitor.inspect('spend-by-day');

  const [download] = await Promise.all([page.waitForEvent('download'), visitor.press('Download CSV')]);
  const text = await readFile(await download.path(), 'utf8');
  expect(text).toMatch(/^\ufeffday_utc,team,agent,model,person,/);
  expect(text).toContain(`,"'=cmd",not recorded,not recorded,not recorded,3600,0,0,0,0.36,0`);
  expect(text).toContain(`${today},研究,solo,paid/large,admin,`);
});

test('health is never green while it cannot ask, after a reload too, and a stopped replica can be dismissed', async () => {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  const stack = await Stack.start(
    teamOf(['solo']),
    { solo: () => httpError(401, { message: 'Incorrect API key provided.' }) },
    { env: { REDIS_URL: redis.url } },
  );
  const visitor = await Visitor.arrive(browser, stack.api);
  const { page } = visitor;
  const green = () => page.getByRole('main').locator('.good').count();
  await visitor.go('Health');
  await visitor.sees('OK', visitor.row('Sandbox'));
  await visitor.sees('Everything is working');
  await visitor.inspect('health-well');

  await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' });
  await stack.stop('second');
  await stack.api.start();
  await visitor.sees('2 things need attention');
  await visitor.sees(
    /its key\. It answered 401: Incorrect API key provided\. Open Providers$/,
    visitor.region('Providers'),
  );
  await visitor.inspect('health-ill');
  await visitor.row('Stopped').getByRole('button', { name: 'Dismiss' }).click();
  await visitor.sees('1 thing needs attention');

  await page.route('**/v1/health', () => {});
  await visitor.sees('The gateway has not answered');
  expect(await green()).toBe(0);
  await page.unroute('**/v1/health');
  await visitor.sees('OK', visitor.row('Redis'));

  redis.child.kill('SIGSTOP');
  try {
    await visitor.sees('Redis does not answer');
    await visitor.inspect('health-frozen');
    await page.reload();
    await visitor.sees('Redis does not answer');
    expect(await green()).toBe(0);
  } finally {
    redis.child.kill('SIGCONT');
  }
  await visitor.sees('OK', visitor.row('Redis'));
});

test('the audit trail keeps its filters in the address, shows a text as a diff, and is for administrators', async () => {
  const solo = (goal: string, more: object = {}) => teamOf([{ name: 'solo', goal }], more);
  const stack = await Stack.start(solo('Count apples.\nBe brief.'), {});
  const ann = await stack.api.human('ann', { role: 'admin' });
  await ann.send(
    'PUT',
    '/v1/teams/team',
    solo('Count pears.\nBe brief.', { budget: { daily: { max_tokens: 9000 } } }),
  );
  await stack.api.send('PATCH', '/v1/humans/ann', { role: 'operator' });
  const visitor = await Visitor.arrive(browser, stack.api);
  const { page } = visitor;
  await visitor.go('Audit trail');
  await visitor.row('role admin operator').waitFor();
  await visitor.sees('Count pears.', page.getByRole('group', { name: 'Agent solo changed' }));
  await visitor.press(/human\.create/);
  await visitor.inspect('audit-open');

  await visitor.fill({ Person: 'ann', Subject: 'solo' });
  await page.waitForURL(/by=ann&subject=solo/);
  await page.reload();
  await visitor.row('budget.daily.max_tokens not set 9000').waitFor();
  expect(await page.getByRole('button', { name: /UTC|GMT/ }).count()).toBe(1);
  await visitor.fill({ Action: 'schedule' });
  await visitor.sees('No entry fits these filters');

  const operator = await Visitor.arrive(browser, ann);
  await operator.go('Health');
  expect(await operator.page.getByRole('link', { name: 'Audit trail' }).count()).toBe(0);
});
