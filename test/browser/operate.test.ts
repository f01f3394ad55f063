// Spend, health and the audit trail, in Chromium, on the real services and a Redis of their own. The models play scripts.
import type { ScheduleView, SpendReport } from '@convoke/contracts';
import { call, httpError, latch, startOwnRedis, until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import { after, delegate } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const address = { base_url: 'env:VLLM_BASE_URL' };
const teamWith = (api_key: string, goal: string) =>
  teamOf([LEAD, { name: 'worker', model: 'own/small', goal }], {
    models: {
      default_model: 'paid/large',
      providers: { own: address, paid: { ...address, api_key, price: { input: 10, output: 10 } } },
    },
  });

test('spend is live by model, a change has its before and after, and what is broken is never green', async () => {
  const redis = await startOwnRedis();
  atEnd(() => redis.stop());
  const [begin, end] = [latch(), latch()];
  const stack = await Stack.start(
    teamWith('the-first-key-of-paid', 'Count'),
    {
      lead: [
        ({ task }) =>
          task.includes('Fail') ? httpError(400, { message: 'No such model.' }) : delegate('worker'),
        'Done.',
      ],
      worker: [after(begin.opened, call('list_files')), after(end.opened, 'Counted.')],
    },
    { env: { REDIS_URL: redis.url } },
  );
  const { api } = stack;
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  const main = page.getByRole('main');

  await visitor.go('Spend');
  await visitor.press('Model');
  const run = await api.start();
  await visitor.sees(/^\$0\.\d*[1-9]/, visitor.row('paid/large'));
  begin.open();
  await visitor.sees(/^unknown$/, visitor.row('own/small'));
  await visitor.sees(/^\$[\d.]+ \+ unknown$/, visitor.row('Total'));
  expect(page.url()).toContain('by=model');
  end.open();
  const { usage } = await api.ended(run);
  expect((await api.get<SpendReport>('/v1/spend')).total).toEqual({ runs: 1, ...usage });

  await visitor.go('Audit trail');
  await stack.apply(teamWith('the-second-key-of-paid', 'Count twice'));
  await visitor.row('goal Count Count twice').waitFor();
  await visitor.row('api_key (secret) (secret, changed)').waitFor();
  expect(JSON.stringify(await api.get('/v1/audit'))).not.toMatch(/key-of-paid|sealed:/);

  await stack.add('gateway', 'second', { CONVOKE_LISTEN: ':0' });
  await visitor.go('Health');
  await visitor.sees('Everything is working');
  await stack.stop('second');
  const schedule = { cron: '* * * * * *', on_overlap: 'allow', team: 'team', task: 'Fail' };
  await api.send('PUT', '/v1/schedules/digest', schedule);
  await until('it has fired', async () => (await api.get<ScheduleView>('/v1/schedules/digest')).last?.run_id);
  await api.send('PUT', '/v1/schedules/digest', { ...schedule, cron: '0 0 29 2 *' });
  await visitor.sees('Stopped', visitor.row('gateway-'));
  await visitor.sees(/Its last run failed.*No such model/, visitor.row('digest'));
  await visitor.go('Schedules');
  await visitor.sees(/^Failed$/, visitor.row('digest'));

  await visitor.go('Health');
  await visitor.sees('OK', visitor.row('Redis'));
  redis.child.kill('SIGSTOP');
  try {
    await visitor.sees('Redis does not answer', page.getByRole('alert'));
    await visitor.sees('Failing', visitor.row('Redis'));
    expect(await main.locator('.good').count()).toBe(0);
  } finally {
    redis.child.kill('SIGCONT');
  }
});
