// What keeps the dashboard's screens current, and its requests from hanging, on the real services with scripted models.
import { hang, latch, until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import type { Client } from '../support/client';
import { FOR_LIVE_FEED, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Relay } from './relay';
import { Visitor } from './visitor';

/** A name for loopback that the browser takes for no secure context. */
const PLAIN_HOST = 'convoke.test';

let browser: Browser;
beforeAll(
  async () => void (browser = await launchBrowser([`--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`])),
);
afterAll(() => browser.close());

async function start() {
  const { api } = await Stack.start(teamOf(['solo']), { solo: () => hang }, FOR_LIVE_FEED);
  const relay = await new Relay(api).start();
  atEnd(() => relay.stop());
  return { api, relay };
}
const codeOf = async (client: Client) => (await client.post<{ code: string }>('/v1/sign-in-codes')).code;

test("a run's page has each event once, whether it came before, during or after a read of the log, or in a break", async () => {
  const { api, relay } = await start();
  const run = await api.start();
  const steer = (text: string) => api.post(`/v1/runs/${run}/messages`, { text });
  await steer('Note 1.');
  const visitor = await Visitor.arrive(browser, relay.api);
  await until('the stream is open', () => relay.streams === 1);
  const [asked, sent, read, answered] = [latch(), latch(), latch(), latch()];
  await visitor.page.route(
    /\/log\?/,
    async (route) => {
      asked.open();
      await sent.opened;
      const response = await route.fetch();
      read.open();
      await answered.opened;
      await route.fulfill({ response });
    },
    { times: 1 },
  );
  await visitor.go('Runs', 'Do the job.');
  await asked.opened;
  await steer('Note 2.');
  sent.open();
  await read.opened;
  await steer('Note 3.');
  await api.post(`/v1/runs/${run}/pause`);
  await visitor.hasTitle('(1) Do the job. · Convoke');
  answered.open();
  await visitor.sees('Note 3.');
  await relay.stop();
  await visitor.sees('The connection to Convoke is lost');
  await steer('Note 4.');
  await relay.start();
  await visitor.sees('Note 4.');
  await steer('Note 5.');
  await visitor.sees('Note 5.');
  expect((await visitor.region('Timeline').innerText()).match(/Note \d/g)).toEqual(
    [1, 2, 3, 4, 5].map((n) => `Note ${n}`),
  );
});

test('over plain HTTP, windows share a stream through a change of user, and a viewer sees definitions change', async () => {
  const { api, relay } = await start();
  const vera = await api.human('vera', { role: 'viewer' });
  const address = relay.api.url.replace('127.0.0.1', PLAIN_HOST);
  const visitor = await Visitor.arrive(browser, relay.api.as(null), address);
  await visitor.page.goto(`${address}/#code=${await codeOf(api)}`);
  await visitor.go('Inbox');
  expect(await visitor.page.evaluate('isSecureContext')).toBe(false);
  await visitor.press('Turn on notifications');
  await visitor.sees('only for HTTPS and localhost');
  const other = await visitor.openWindow('/schedules');
  await other.sees('administrator');

  await visitor.page.goto(`${address}/#code=${await codeOf(vera)}`);
  await other.sees('vera');
  await visitor.go('Agents');
  await visitor.sees('solo');
  await until('one stream is left', () => relay.streams === 1);
  await api.post('/v1/agents', { agent_key: 'newcomer' });
  await visitor.sees('newcomer');
  await api.send('DELETE', '/v1/humans/vera/token');
  await Promise.all([visitor, other].map((each) => each.sees('Sign in to Convoke')));
  await until('no stream is left', () => relay.streams === 0);
});

test('windows go on when their shared worker dies, and hear of a conversation that is deleted', async () => {
  const { api, relay } = await start();
  const run = await api.start();
  const visitor = await Visitor.arrive(browser, relay.api);
  await visitor.go('Runs');
  await visitor.sees('Do the job.');
  await until('the stream is open', () => relay.streams === 1);
  const session = await browser.newBrowserCDPSession();
  const { targetInfos } = await session.send('Target.getTargets');
  for (const { targetId, url } of targetInfos)
    if (url === `${relay.api.url}/feed-worker.js`) await session.send('Target.closeTarget', { targetId });
  await until('the stream is gone', () => relay.streams === 0);
  await api.post(`/v1/runs/${run}/cancel`);
  await api.ended(run);
  await visitor.row('Do the job.').getByText('Cancelled').waitFor({ timeout: 45_000 });

  const { conversations } = await api.get<{ conversations: { id: string }[] }>('/v1/conversations');
  await api.send('DELETE', `/v1/conversations/${conversations[0]?.id}`);
  await visitor.row('Do the job.').waitFor({ state: 'detached' });
});

test('a browser with no shared workers stays live', async () => {
  const { api, relay } = await start();
  const visitor = await Visitor.arrive(browser, relay.api);
  await visitor.go('Inbox');
  await visitor.page.addInitScript('delete window.SharedWorker');
  const ownStream = visitor.page.waitForResponse(/\/v1\/events/);
  await visitor.page.reload();
  await ownStream;
  await api.post(`/v1/runs/${await api.start()}/pause`);
  await visitor.hasTitle('(1) Inbox · Convoke');
});

test('an action with no answer ends and says that it may have happened, while a long call is waited for', async () => {
  const { api, relay } = await start();
  const run = await api.start();
  const visitor = await Visitor.arrive(browser, relay.api);
  const { page } = visitor;
  await visitor.go('Runs', 'Do the job.');
  await page.clock.install();
  const never = new Promise(() => {});
  relay.holds = (path) => (path.endsWith('/pause') ? never : undefined);
  await visitor.press('Pause');
  await until('it is sent', () => relay.writes.includes(`/v1/runs/${run}/pause`));
  await page.clock.fastForward(21_000);
  await visitor.sees('has not answered in time. This may or may not have happened');

  const slow = latch();
  relay.holds = (path) =>
    path.startsWith('/v1/skills') && relay.writes.includes(path) ? slow.opened : undefined;
  await visitor.go('Skills');
  await visitor.press('Distribute Skill');
  await page
    .getByLabel('Skill package')
    .setInputFiles({ name: 'a.zip', mimeType: 'application/zip', buffer: Buffer.from('no archive') });
  await visitor.press('Distribute');
  await until('it is sent', () => relay.writes.some((path) => path.startsWith('/v1/skills')));
  await page.clock.fastForward(120_000);
  const answer = page.waitForResponse((response) => response.request().method() === 'POST');
  slow.open();
  expect((await answer).status()).toBe(400);

  // As with a frozen Redis, nothing is answered any more.
  await page.getByRole('alert').waitFor();
  relay.holds = () => never;
  await visitor.press('Distribute');
  await page.getByRole('dialog').getByText('may or may not have happened').waitFor({ timeout: 45_000 });
});
