// The inbox's rules and its screen, on the real services with scripted models.
import type { Inbox } from '@convoke/contracts';
import { call, hang, httpError, until, type Asked, type Reply } from '@convoke/testing';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import type { Client } from '../support/client';
import { write } from '../support/plays';
import { FOR_LIVE_FEED, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

function solo({ step, all }: Asked): Reply {
  if (all.includes('FAIL')) return httpError(400, { message: 'The prompt is not allowed.' });
  if (all.includes('KEY')) return httpError(401, { message: 'Bad key' });
  if (all.includes('OUTAGE')) return httpError(503, { message: 'Overloaded' });
  if (all.includes('HANG')) return hang;
  if (step > 0) return 'Done.';
  return all.includes('ASK')
    ? call('ask_human', { question: 'Which region?' })
    : write('plan.txt', 'Ship on Friday.');
}

const start = (terms: object = {}) =>
  Stack.start(teamOf(['solo'], { approvals: [{ tool: 'write_file', ...terms }] }), { solo }, FOR_LIVE_FEED);
const itemsOf = async (client: Client) => (await client.get<Inbox>('/v1/inbox')).items;
const kindsOf = async (client: Client) => (await itemsOf(client)).map(({ kind }) => kind);

test('a run that waits for storage is in the inbox of those who may see it, and one that works is not', async () => {
  const { api, bus } = await start();
  const [ana, ben] = [await api.human('ana'), await api.human('ben')];
  const [waiting] = [await ana.start('HANG'), await ana.start('HANG too')];
  await bus.outages.show(waiting, 'The store is away.');
  await until('it has waited long enough', async () => (await itemsOf(ana)).length > 0);
  expect(await itemsOf(ana)).toMatchObject([
    { kind: 'waiting', run: { id: waiting, waiting_on: [{ kind: 'storage' }] } },
  ]);
  expect(await itemsOf(ben)).toEqual([]);
});

test('an inbox holds only what its owner can act on, and a dismissal is theirs alone, for one failure', async () => {
  const { api } = await start({ approvers: ['ben', 'cho'], quorum: 2 });
  const [ana, ben, cho] = [await api.human('ana'), await api.human('ben'), await api.human('cho')];
  const vera = await api.human('vera', { role: 'viewer' });
  const approval = await ana.pending(await ana.start('Plan'));
  await ana.pending(await ana.start('ASK'));
  const paused = await ana.start('HANG');
  await ana.post(`/v1/runs/${paused}/pause`);
  const failed = await ana.finish('FAIL');
  const ofAna = ['question', 'waiting', 'failed'];
  expect(await Promise.all([ana, api, ben, vera].map(kindsOf))).toEqual([ofAna, ofAna, ['approval'], []]);

  expect([(await itemsOf(ben))[0], (await itemsOf(ana))[0]]).toMatchObject([
    { request: null },
    { request: 'ASK' },
  ]);

  await ben.decide(approval);
  expect(await Promise.all([ben, cho].map(kindsOf))).toEqual([[], ['approval']]);

  const pause = async () => (await itemsOf(ana)).find(({ kind }) => kind === 'waiting')?.id;
  const firstPause = await pause();
  await expect(ana.post(`/v1/inbox/${paused}/dismiss`)).rejects.toThrow('has not failed');
  await ana.post(`/v1/runs/${paused}/resume`);
  expect(await pause()).toBeUndefined();
  await ana.post(`/v1/runs/${paused}/pause`);
  expect([firstPause, undefined]).not.toContain(await pause());
  await ana.post(`/v1/runs/${paused}/cancel`);
  await ana.ended(paused);

  await expect(ben.post(`/v1/inbox/${failed.id}/dismiss`)).rejects.toThrow('403');
  await Promise.all([1, 2].map(() => ana.post(`/v1/inbox/${failed.id}/dismiss`)));
  expect(await Promise.all([ana, api].map(kindsOf))).toEqual([['question'], ['question', 'failed']]);
  await ana.post(`/v1/runs/${failed.id}/retry`);
  const again = await ana.ended(failed.id);
  expect(await Promise.all([ana, api].map(kindsOf))).toEqual([ana, api].map(() => ['question', 'failed']));

  const later = await ana.finish('FAIL too');
  await ana.post('/v1/inbox/dismiss', { until: again.ended_at });
  expect(await itemsOf(ana)).toMatchObject([{ kind: 'question' }, { run: { id: later.id } }]);
  await ana.post('/v1/inbox/dismiss', { until: '2999-01-01T00:00:00Z' });
  const last = await ana.finish('FAIL last');
  expect(await itemsOf(ana)).toMatchObject([{ kind: 'question' }, { run: { id: last.id } }]);
});

test('reading the inbox opens no run that has completed, was cancelled or is dismissed', async () => {
  const stack = await start();
  const { api } = stack;
  const [done, stopped] = [await api.start('Plan'), await api.start('HANG')];
  await api.decide(await api.pending(done));
  await api.post(`/v1/runs/${stopped}/cancel`);
  const [dismissed, failed] = [(await api.finish('FAIL')).id, (await api.finish('FAIL')).id];
  await api.post(`/v1/inbox/${dismissed}/dismiss`);
  const all = [done, stopped, dismissed, failed];
  for (const run of all) await api.ended(run).then(() => stack.quiet(run));
  await stack.stop('manager', 'team-leader', 'worker-runner', 'approval');
  const reads = jest.spyOn(Object.getPrototypeOf(stack.bus.read) as typeof stack.bus.read, 'stored');
  expect(await kindsOf(api)).toEqual(['failed']);
  const opened = reads.mock.calls.map(([{ space }]) => space);
  reads.mockRestore();
  expect(all.filter((run) => opened.includes(run))).toEqual([failed]);
});

test('each kind of item comes in live, hidden tabs count it, and one window notifies of it', async () => {
  const { api } = await start();
  const visitor = await Visitor.arrive(browser, api);
  const notified: string[] = [];
  const context = visitor.page.context();
  await context.exposeFunction('notified', (title: string) => notified.push(title));
  // A headless browser shows no notification, and hides no tab.
  await context.addInitScript(`window.Notification = class {
    static permission = 'granted';
    static requestPermission = async () => 'granted';
    constructor(title) { notified(title); }
  }`);
  await visitor.go('Inbox');
  await visitor.page.reload();
  await visitor.sees('Nothing needs you');
  await visitor.inspect('inbox-empty');
  await visitor.press('Turn on notifications');
  await visitor.sees('Turn off notifications');
  const hidden = await visitor.openWindow('/agents');
  await hidden.sees('solo');
  await hidden.page.evaluate(`Object.defineProperty(document, 'hidden', { value: true });
    document.dispatchEvent(new Event('visibilitychange'))`);

  const requests = [
    ['Write the launch plan'],
    ['ASK where to deploy'],
    ['Sum up the incidents, with a wrong KEY'],
    ['Translate the manual, in an OUTAGE'],
    ['Review the contract', { budget: { max_tokens: 1 } }],
    ['FAIL to write the newsletter'],
    ['FAIL to tidy the backlog'],
  ] as const;
  for (const [at, [task, request]] of requests.entries()) {
    await api.start(task, request);
    await hidden.hasTitle(`(${at + 1}) Agents · Convoke`);
    await visitor.hasTitle(`(${at + 1}) Inbox · Convoke`);
  }
  await until('all are notified', () => notified.length >= requests.length);
  await visitor.sees('Which region?', visitor.region('Questions'));
  await visitor.sees('The prompt is not allowed', visitor.region('Failed runs'));
  await visitor.inspect('inbox');
  await visitor.region('Failed runs').scrollIntoViewIfNeeded();
  await visitor.inspect('inbox-runs');
  await visitor.press('Dismiss all');
  await visitor.submit('Dismiss');
  await hidden.hasTitle('(5) Agents · Convoke');
  expect(notified).toEqual([
    'An approval waits',
    'A question waits',
    ...Array<string>(3).fill('A run waits'),
    ...Array<string>(2).fill('A run failed'),
  ]);
});

test('Enter held down presses once, and a button that slides under a resting pointer takes no click', async () => {
  const { api } = await start();
  for (const task of ['One', 'Two', 'Three']) await api.pending(await api.start(task));
  for (const task of ['FAIL one', 'FAIL two', 'FAIL three']) await api.finish(task);
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Inbox');
  const reject = page.getByRole('button', { name: 'Reject' });
  await reject.first().click();
  const confirm = page.getByRole('dialog').getByRole('button', { name: 'Reject' });
  await confirm.click({ trial: true });
  await confirm.focus();
  await page.keyboard.down('Enter');
  await visitor.hasTitle('(5) Inbox · Convoke');
  const approve = page.getByRole('button', { name: 'Approve' }).first();
  await approve.click({ trial: true });
  await approve.focus();
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  await reject.first().dblclick();
  await visitor.press('Cancel');
  expect(await kindsOf(api)).toEqual(['approval', 'approval', 'failed', 'failed', 'failed']);

  // A table's rows have no guard of their own.
  for (const name of ['a', 'b'])
    await api.send('PUT', `/v1/schedules/${name}`, { cron: '0 9 1 1 *', team: 'team', task: 'Sum up.' });
  await visitor.go('Schedules');
  await visitor.press('Delete a');
  const box = await page.getByRole('button', { name: 'Delete a', exact: true }).first().boundingBox();
  await page.keyboard.press('Escape');
  await page.evaluate(`void (window.struck = new Promise((resolve) => new MutationObserver((_, observer) => {
    const button = document.elementFromPoint(${box?.x} + 17, ${box?.y} + 17).closest('button');
    if (button?.ariaLabel !== 'Delete b') return;
    observer.disconnect();
    button.click();
    setTimeout(() => resolve(document.querySelectorAll('dialog').length), 100);
  }).observe(document.body, { childList: true, subtree: true })))`);
  await api.send('DELETE', '/v1/schedules/a');
  expect(await page.evaluate('struck')).toBe(0);
});
