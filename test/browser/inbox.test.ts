// The inbox and the one event stream, in Chromium, on the real services with scripted models.
import type { Inbox } from '@convoke/contracts';
import { httpError, until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import { write } from '../support/plays';
import { FOR_LIVE_FEED, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Relay } from './relay';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

test('windows share one stream, a double-click approves one action, and an action that fails says how', async () => {
  const { api } = await Stack.start(
    teamOf(['solo'], { approvals: [{ tool: 'write_file' }] }),
    {
      solo: ({ step, all }) =>
        all.includes('Fail') ? httpError(400, { message: 'No.' }) : step === 0 ? write('a.txt') : 'Done.',
    },
    FOR_LIVE_FEED,
  );
  const ask = async (task: string) => api.pending(await api.start(task));
  const [first, second, third] = [await ask('One'), await ask('Two'), await ask('Three')];
  const waiting = async () => (await api.get<Inbox>('/v1/inbox')).items.map(({ id }) => id);
  const relay = await new Relay(api).start();
  atEnd(() => relay.stop());
  const visitor = await Visitor.arrive(browser, relay.api);
  const { page } = visitor;
  // Nothing scrolls, so each card takes exactly the place of the one before.
  await page.setViewportSize({ width: 1280, height: 1200 });
  await visitor.go('Inbox');
  await visitor.hasTitle('(3) Inbox · Convoke');

  // The second click comes once the next card has taken the first one's place.
  const approve = page.getByRole('button', { name: 'Approve' });
  await approve.first().click({ trial: true });
  const box = await approve.first().boundingBox();
  await page.evaluate(`new MutationObserver((_, observer) => {
    if (document.querySelectorAll('article').length !== 2) return;
    observer.disconnect();
    window.struck = document.elementFromPoint(${box?.x} + 9, ${box?.y} + 9);
    struck.click();
  }).observe(document.body, { childList: true, subtree: true })`);
  await approve.first().dblclick();
  await visitor.hasTitle('(2) Inbox · Convoke');
  expect(await page.evaluate('struck.textContent')).toBe('Approve');
  await approve.first().click({ trial: true });
  expect(relay.writes).toEqual([expect.stringContaining(`${first.id}/approve`)]);
  expect(await waiting()).toEqual([second.id, third.id]);

  const [other, last] = [
    await visitor.openWindow(`/runs/${second.run_id}`),
    await visitor.openWindow(`/runs/${third.run_id}`),
  ];
  await Promise.all([other, last].map((each) => each.sees('solo wants to call write_file')));
  expect(relay.streams).toBe(1);
  await page.close();
  await other.press('Stop');
  await other.submit('Stop the run');
  await last.hasTitle('(1) Three · Convoke');
  expect((await api.ended(second.run_id)).status).toBe('cancelled');
  expect(relay.streams).toBe(1);

  relay.losesAnswersTo = /\/approve$/;
  await last.press('Approve');
  await last.sees('may or may not have happened');
  await api.ended(third.run_id);

  const failed = await api.finish('Fail');
  await last.go('Inbox');
  await last.sees('Fail', last.region('Failed runs'));
  const dismiss = last.region('Failed runs').getByRole('button', { name: 'Dismiss' });
  await relay.stop();
  await last.sees('The connection to Convoke is lost');
  await dismiss.click();
  await last.sees('This was not sent');
  expect(await waiting()).toEqual([expect.stringContaining(failed.id)]);
  await relay.start();
  await dismiss.click();
  await last.sees('Nothing needs you');
  await other.hasTitle('Two · Convoke');

  await until('the stream is back', () => relay.streams === 1);
  await last.press('Sign out');
  await other.sees('Sign in to Convoke');
  await until('the stream is closed', () => relay.streams === 0);
});
