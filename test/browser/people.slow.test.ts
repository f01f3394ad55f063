// The built dashboard in Chromium, on the real services, with `oidc-provider` and a fake Telegram on loopback.
import { channelSchema, CHAT_KINDS } from '@convoke/contracts';
import { fakeTelegram } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd, forAllTests } from '../support/clean-up';
import { startIssuer } from '../support/issuer';
import { Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let chat: Awaited<ReturnType<typeof fakeTelegram>>;
let stack: Stack;

forAllTests(async () => {
  [browser, issuer, chat] = await Promise.all([launchBrowser(), startIssuer(), fakeTelegram('polling')]);
  atEnd(() => Promise.all([browser.close(), chat.stop()]));
  const team = teamOf(['solo'], { channels: [{ ...chat.channel, enabled: true }] });
  stack = await Stack.start(team, {}, { env: issuer.env });
  issuer.register(stack.api.url);
});

test("an issuer's answer signs in no other browser, and an issuer that is down leaves the token's form", async () => {
  const { api } = stack;
  issuer.accounts['s-max'] = { roles: 'admin' };
  const { query } = await issuer.begin(api, 's-max');
  const visitor = await Visitor.arrive(browser, api.as(null), issuer.url);
  await visitor.page.goto(`${api.url}/sign-in/sso/callback?${query}`);
  await visitor.sees('not begun in this browser');

  issuer.intercept = (_, response) => !!response.destroy();
  await visitor.tabTo('Use single sign-on');
  await visitor.sees('cannot be used');
  issuer.intercept = undefined;
  await visitor.inspect('sign-in-sso');
  await visitor.fill({ Token: (await api.human('tina', { role: 'viewer' })).token ?? '' });
  await visitor.press('Sign in');
  await visitor.page.getByRole('link', { name: 'your sessions' }).click();
  await visitor.sees('Token', visitor.row('This one'));
  await visitor.inspect('own-sessions');
  await visitor.press('End the session of tina');
  await visitor.press('End it');
  await visitor.sees('Sign in to Convoke');

  await visitor.page.goto(`${api.url}/#token=${(await api.human('olaf', { reach: {} })).token}`);
  await visitor.sees('you reach no team yet');
  expect(await visitor.page.evaluate('localStorage.getItem("convoke.token")')).toMatch(/^cvs_/);
});

test('an administrator adds, links, edits and removes people, and ends a token and a pairing', async () => {
  const { api } = stack;
  await issuer.signIn(api, 's-kim', { preferred_username: 'kim', roles: 'operator', teams: ['team'] });
  await issuer.signIn(api, 's-ana', { name: 'Ana Lima', email: 'ana@example.org' }).catch(() => {});
  const admin = await Visitor.arrive(browser, api);
  const { page } = admin;
  await admin.go('Humans');
  await admin.press('Add human');
  await admin.fill({ Name: 'kim', 'Chat identities': 'telegram:77' });
  await admin.press('Save');
  await admin.sees('There already is a human called kim.', page.locator('[data-field=name]'));
  await admin.fill({ Name: 'ana' });
  await page.getByLabel('Reaches the Manager and every team').uncheck();
  await admin.fill({ team: true });
  await admin.inspect('human-new');
  await admin.press('Save');
  const ana = api.as(await page.getByRole('textbox', { name: 'Token' }).inputValue());
  await admin.inspect('human-issued');
  await admin.submit('Close');
  expect(await ana.get('/v1/me')).toMatchObject({ role: 'operator', reach: { teams: ['team'] } });

  await admin.follow('Single sign-on');
  await admin.sees('Ana Lima');
  await admin.inspect('single-sign-on');
  await admin.press('Link s-ana');
  await admin.fill({ Human: 'ana (Operator)' });
  await admin.submit('Link');
  expect(await (await issuer.signIn(api, 's-ana')).get('/v1/me')).toMatchObject({ name: 'ana' });

  await admin.follow('People');
  await admin.sees('From claims');
  await admin.inspect('people');
  await admin.press('Edit ana');
  await admin.fill({ Role: 'Viewer: reads' });
  await api.send('PATCH', '/v1/humans/ana', { identities: ['telegram:77', 'slack:U7'] });
  await admin.press('Save');
  await admin.sees('slack:U7', admin.region('What changed'));
  await admin.press('Start again from theirs');
  await admin.region('What changed').waitFor({ state: 'detached' });
  await admin.fill({ Role: 'Viewer: reads' });
  await admin.submit();
  await admin.press('Access of ana');
  await admin.inspect('human-access');
  await admin.submit('Close');

  await admin.follow('Sessions');
  await admin.sees('This one');
  await admin.inspect('sessions');
  for (const [tab, what] of [
    ['Tokens', 'the token of ana'],
    ['Pairings', 'the pairing of slack:U7'],
  ] as const) {
    await admin.follow(tab);
    await page.getByRole('button', { name: `End ${what}` }).waitFor();
    await admin.inspect(tab.toLowerCase());
    await admin.press(`End ${what}`);
    await admin.submit('End it');
  }
  expect(await api.get('/v1/humans/ana')).toMatchObject({
    role: 'viewer',
    has_token: false,
    revoked: false,
    identities: ['telegram:77'],
    sso: { subject: 's-ana' },
  });

  await admin.follow('People');
  await admin.press('Delete ana');
  await admin.sees('is turned away from now on');
  await admin.inspect('human-delete');
  await admin.submit('Delete');
  await expect(issuer.signIn(api, 's-ana')).rejects.toThrow('removed');
}, 300_000);

test("every key of a channel has a control, and pairing as a viewer never grants an operator's rights", async () => {
  const { api } = stack;
  await api.human('otto');
  const admin = await Visitor.arrive(browser, api);
  await admin.go('Channels');
  await chat.say({ from: 'bob', text: 'Hello' });
  const code = await admin.row('telegram:').locator('code').textContent();
  await expect(api.post(`/v1/pairings/${code}/approve`, { human: 'otto', role: 'viewer' })).rejects.toThrow(
    'otto has the role operator',
  );
  await admin.inspect('channels');
  await admin.press(`Pair ${code}`);
  await admin.fill({ Human: 'Otto' });
  await admin.sees('with the role operator');
  await admin.inspect('pair');
  await admin.submit('Let them in');
  await admin.press('View team-telegram');
  await admin.inspect('channel-of-file');
  await admin.submit('Close');

  await admin.press('Add channel');
  // One control chooses a team or an agent.
  const names = new Set(['team']);
  for (const kind of CHAT_KINDS) {
    await admin.page.getByLabel('Channel type').selectOption(kind);
    for (const control of await admin.page.locator('dialog [name]').all())
      names.add((await control.getAttribute('name')) ?? '');
  }
  expect([...names].sort()).toEqual(Object.keys(channelSchema.shape).sort());
}, 300_000);
