// The built dashboard in Chromium, on the real services, with `oidc-provider` and a fake Telegram on loopback.
import { fakeTelegram, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd, forAllTests } from '../support/clean-up';
import { startIssuer } from '../support/issuer';
import { Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

const LONG_REPLY = ['First', 'Second', 'Third'].map((word) => `${word} ${'word '.repeat(700)}`).join('\n\n');

let browser: Browser;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let chat: Awaited<ReturnType<typeof fakeTelegram>>;
let stack: Stack;
let admin: Visitor;

forAllTests(async () => {
  [browser, issuer, chat] = await Promise.all([launchBrowser(), startIssuer(), fakeTelegram('polling')]);
  atEnd(() => Promise.all([browser.close(), chat.stop()]));
  const team = teamOf(['solo'], { channels: [{ ...chat.channel, enabled: true }] });
  stack = await Stack.start(team, { solo: () => LONG_REPLY }, { env: issuer.env });
  issuer.register(stack.api.url);
  admin = await Visitor.arrive(browser, stack.api);
});

const hears = (where: string, words: string) =>
  until(`${where} hears "${words}"`, () =>
    chat.seen.some((each) => each.where === where && each.text.includes(words)),
  );

test('single sign-on turns someone unknown away, and with a role leads to the page that was asked for', async () => {
  const visitor = await Visitor.arrive(browser, stack.api.as(null), issuer.url);
  const { page } = visitor;
  await page.goto(`${stack.api.url}/#/teams/team`);
  await visitor.press('Use single sign-on');
  await visitor.fill({ Account: 's-sam' });
  await visitor.press('Continue');
  await visitor.sees('you have no access to Convoke');
  expect(await stack.api.get('/v1/humans')).toMatchObject({ humans: [] });

  issuer.accounts['s-sam'] = { preferred_username: 'sam', roles: ['viewer'], teams: 'team' };
  await visitor.press('Use single sign-on');
  await page.getByRole('link', { name: /^sam viewer/ }).waitFor();
  expect(page.url()).toBe(`${stack.api.url}/#/teams/team`);
});

test("a person's sign-in link signs them in, and ending that session signs them out", async () => {
  await stack.api.human('vera', { role: 'viewer' });
  await admin.go('Humans');
  await admin.row('vera').getByRole('button', { name: 'Sign-in link' }).click();
  const link = await admin.page.getByRole('textbox', { name: 'Sign-in link' }).inputValue();
  await admin.submit('Close');
  const vera = await Visitor.arrive(browser, stack.api.as(null));
  await vera.page.goto(link);
  await vera.page.getByRole('link', { name: /^vera viewer/ }).waitFor();

  await admin.follow('Sessions');
  await admin.sees('Chrome on Linux', admin.row('vera'));
  await admin.press('End the session of vera');
  await admin.submit('End it');
  await vera.sees('Sign in to Convoke');
});

test("a file's channel offers no edit and no deletion, and says where to change it", async () => {
  await admin.go('Channels');
  const row = admin.row('team-telegram');
  await admin.sees('Comes from the file of team team. Change it there', row);
  expect(await row.getByRole('button').allTextContents()).toEqual(['View']);
});

test('a chat user who is paired as a viewer starts nothing, and one who is refused gets no new code', async () => {
  await admin.go('Channels');
  for (const from of ['ann', 'bob'] as const) await chat.say({ from, text: 'Hello' });
  await admin.row(`telegram:${chat.ids.bob}`).getByRole('button', { name: 'Refuse' }).click();
  await hears('bob', 'refused');
  await chat.say({ from: 'bob', text: 'Please' });

  await admin.row(`telegram:${chat.ids.ann}`).getByRole('button', { name: /^Pair/ }).click();
  await admin.fill({ Human: 'ann', Role: 'Viewer' });
  await admin.submit('Let them in');
  await chat.say({ from: 'ann', text: 'Work' });
  await hears('ann', 'ann is a viewer');
  expect(await stack.api.get('/v1/runs')).toMatchObject({ runs: [] });
  expect(await stack.api.get('/v1/pairings')).toMatchObject({ pairings: [] });
});

test('the parts of a long reply that fails appear under Undelivered as it happens, in order', async () => {
  await stack.api.send('PATCH', '/v1/humans/ann', { role: 'operator' });
  await admin.go('Channels');
  const list = admin.region('Undelivered messages');
  await admin.sees('None.', list);
  chat.isBlocked = true;
  await chat.say({ from: 'ann', text: 'Write' });
  await admin.sees('Part 3 of 3', list);
  const rows = await list.locator('tbody tr').allTextContents();
  expect(rows.map((row) => row.split(' ')[0])).toEqual(['First', 'Second', 'Third']);

  chat.isBlocked = false;
  await chat.say({ from: 'ann', text: '/resend' });
  await hears('ann', 'Third');
  expect(chat.seen.slice(-3).map(({ text }) => text.split(' ')[0])).toEqual(['First', 'Second', 'Third']);
  await admin.sees('None.', list);
});
