// The built dashboard in Chromium, on the real services. The models play scripts.
import type { RunView } from '@convoke/contracts';
import { call, httpError, latch, tempRepository } from '@convoke/testing';
import { startProtectedMcp } from '@convoke/testing/mcp/protected-server';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import { after, delegate, echo, shell, write } from '../support/plays';
import { OBEDIENT } from '../support/repositories';
import { FOR_LIVE_FEED, LEAD, runner, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const TERMINAL_WORDS = /convoke [a-z]+|api_key|max_(tokens|cost)|--[a-z]{3}/;

const open = (visitor: Visitor, run: string) =>
  visitor.page.goto(`${new URL(visitor.page.url()).origin}/#/runs/${run}`);

test('a run says what mends a wrong key, an outage and a sign-in, in the words of the screen', async () => {
  const mcp = await startProtectedMcp();
  atEnd(mcp.stop);
  let reply = httpError(401, { message: 'Bad key' });
  const team = teamOf([{ name: 'solo', allowed_tools: ['tracker__*'] }], {
    name: 'tracked',
    mcp_servers: [mcp.entry],
  });
  const { api } = await Stack.start([teamOf(['plain']), team], {
    plain: () => reply,
    solo: [call('tracker__echo', { message: 'Hello' }), echo],
  });
  const visitor = await Visitor.arrive(browser, api, mcp.metadata.authorization_servers[0]);
  const main = visitor.page.getByRole('main');
  await visitor.sees('What should be done?');
  await open(visitor, await api.start());
  await visitor.sees('Waiting for a key that vllm/fake accepts');
  expect(await main.getByRole('link', { name: 'Replace the key' }).getAttribute('href')).toContain(
    '/providers',
  );
  await visitor.sees('Bad key', visitor.region('Timeline'));
  expect(await main.innerText()).not.toMatch(TERMINAL_WORDS);
  await visitor.inspect('run-key');

  reply = httpError(503, { message: 'Overloaded' }, { 'retry-after': '600' });
  await visitor.sees(/Next try in (9|10) min/);
  await visitor.inspect('run-outage');
  reply = 'Back again.';
  await visitor.press('Try now');
  await visitor.sees('Back again.', visitor.region('Answer'));

  const id = await api.start('Ask the tracker', { team: 'tracked' });
  await open(visitor, id);
  await visitor.sees('Waiting for a sign-in to tracker');
  expect(await main.innerText()).not.toMatch(TERMINAL_WORDS);
  await visitor.press('Sign in to tracker');
  expect((await api.ended(id)).answer).toContain('Echo: Hello');
});

test('an operator raises a budget, and is told who raises a cap and who decides', async () => {
  const { api } = await Stack.start(
    [
      teamOf(['solo'], { budget: { max_tokens: 100 } }),
      teamOf(['solo'], { name: 'capped', budget: { monthly: { max_tokens: 100 } } }),
      teamOf([LEAD, 'writer'], { name: 'guarded', approvals: [{ tool: 'write_file', approvers: ['bea'] }] }),
    ],
    { solo: ['Done.'], lead: [delegate('writer')], writer: [write('a.txt')] },
  );
  const ana = await api.human('ana');
  const visitor = await Visitor.arrive(browser, ana);
  await visitor.sees('What should be done?');
  expect(await visitor.page.getByLabel('Repository').count()).toBe(0);
  await open(visitor, await ana.start());
  await visitor.press('Raise the budget');
  await visitor.fill({ Tokens: '100' });
  await visitor.press('Raise and resume');
  await visitor.sees('Enter more than 100 tokens');
  await visitor.inspect('run-budget');
  await visitor.fill({ Tokens: '100000' });
  await visitor.submit('Raise and resume');
  await visitor.sees('Done.', visitor.region('Answer'));

  await open(visitor, await ana.start('Work', { team: 'capped' }));
  await visitor.sees('An administrator can raise it.');
  expect(await visitor.page.getByRole('button', { name: /^Raise/ }).count()).toBe(0);
  await visitor.inspect('run-cap');

  await open(visitor, await ana.start('Work', { team: 'guarded' }));
  await visitor.sees('Waiting for bea', visitor.region('Delegation'));
  await visitor.go('Board');
  await visitor.sees('Waiting for bea');
  await visitor.inspect('board-waiting');
});

test("a task says what it waits for, and its check, a spent cap and its team's wrong folder are named as such", async () => {
  const repository = await tempRepository({ 'README.md': 'Shop\n' });
  const model = { isMended: false };
  const { api } = await Stack.start(
    [
      teamOf([LEAD, runner('coder')], { approvals: [{ tool: 'run_command' }] }),
      teamOf(['solo'], { name: 'capped', budget: { daily: { max_tokens: 100 } } }),
      teamOf(['solo'], { name: 'lost', repository: { path: `${repository.folder}/none` } }),
    ],
    {
      lead: [delegate('coder', 'Mend the form', { check: 'echo checked' }), 'Done.'],
      coder: () => (model.isMended ? 'Done.' : httpError(503, { message: 'Busy' }, { 'retry-after': '600' })),
      solo: ['Done.'],
    },
    FOR_LIVE_FEED,
  );
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.sees('What should be done?');
  const id = await api.start();
  await visitor.go('Board');
  await page.getByRole('button', { name: /Mend the form.*Waiting$/ }).waitFor();
  await visitor.fill({ 'Filter tasks': 'form' });
  await page.waitForURL(/\/board\?query=form$/);
  await open(visitor, id);
  await visitor
    .region('Delegation')
    .getByRole('button', { name: /^coder Waiting/ })
    .waitFor();
  const graph = page.getByRole('group', { name: 'Delegation graph' });
  type Box = { scrollHeight: number; clientHeight: number };
  expect(await graph.evaluate(({ scrollHeight, clientHeight }: Box) => scrollHeight - clientHeight)).toBe(0);
  model.isMended = true;
  await visitor.press('Try now');
  await visitor.sees('The run tries again now.');

  const card = page.getByRole('article').filter({ hasText: "its task's check waits to run" });
  await visitor.sees('echo checked', card);
  expect(await card.getByRole('button').allInnerTexts()).toEqual(['Approve', 'Reject']);
  expect(await card.getByRole('link').count()).toBe(0);
  await visitor.inspect('run-check');
  await visitor.press('Approve');
  await api.ended(id);
  await visitor.go('Audit trail');
  await visitor.sees('run.try_now');
  await page.getByRole('button', { name: /approval\.approve.*coder has finished/ }).waitFor();

  await open(visitor, await api.start('Work', { team: 'capped' }));
  await visitor.sees('has reached its daily cap of 100 tokens', visitor.region('Timeline'));
  await visitor.press('Resume');
  await visitor.sees('The daily cap of team capped is reached, so the run has paused again.');

  await open(visitor, (await api.finish('Look', { team: 'lost' })).id);
  await visitor.follow("Open the team's settings");
  await page.getByRole('main').getByRole('heading', { name: 'lost' }).waitFor();
  await api.send('PATCH', '/v1/teams/lost', { settings: { repository: { path: repository.folder } } });
  await page.goBack();
  await visitor.press('Retry');
  await visitor.sees('Done.', visitor.region('Answer'));
});

test('what is typed for one card shows in no other, and a message outlasts its run', async () => {
  const { api } = await Stack.start(
    teamOf(['solo']),
    {
      solo: [call('ask_human', { question: 'Which region?' })],
    },
    FOR_LIVE_FEED,
  );
  const [id] = [await api.start(), await api.start()];
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Inbox');
  for (const [button, field] of [
    ['Answer', 'Your answer'],
    ['Reject', 'Reason'],
  ] as const) {
    const typed = [];
    for (const index of [0, 1, 0]) {
      await page.getByRole('button', { name: button, exact: true }).nth(index).click();
      typed.push(await page.getByLabel(field).inputValue());
      await visitor.fill({ [field]: `For ${index}` });
      await page.keyboard.press('Escape');
    }
    expect(typed).toEqual(['', '', 'For 0']);
  }

  await open(visitor, id);
  await visitor.follow('Conversation');
  await visitor.sees('the question stays open');
  await open(visitor, id);
  await visitor.press('Steer');
  await visitor.fill({ Message: 'Half a thought' });
  await api.post(`/v1/runs/${id}/cancel`);
  await visitor.sees('The run has ended', page.getByRole('dialog'));
  expect(await page.getByLabel('Message', { exact: true }).inputValue()).toBe('Half a thought');
});

test('a stopped agent is activated and a failed task retried from the run', async () => {
  const model = { isMended: false };
  const { api } = await Stack.start(
    [
      teamOf([LEAD, { name: 'away', state: 'stopped' }], { deadlines: { acknowledge: '1s' } }),
      teamOf([{ name: 'chief', role: 'lead' }, 'coder'], { name: 'other' }),
    ],
    {
      lead: ({ step }) => (step === 0 ? delegate('away') : 'That is all.'),
      chief: ({ step }) => (step === 0 ? delegate('coder', 'Mend the form') : 'That is all.'),
      away: ['Done.'],
      coder: () => (model.isMended ? 'Done.' : httpError(400, { message: 'Tools are not supported' })),
    },
  );
  const visitor = await Visitor.arrive(browser, api);
  await visitor.sees('What should be done?');
  const stopped = await api.finish();
  await open(visitor, stopped.id);
  await visitor.sees('away is inactive');
  await visitor.press('Activate away and retry');
  await visitor.sees(/^Completed$/, visitor.page.locator('.summary'));

  await open(visitor, (await api.finish('Work', { team: 'other' })).id);
  await visitor.sees(
    'Tools are not supported',
    visitor.page.getByRole('group', { name: '1 task did not succeed' }),
  );
  await visitor.inspect('run-failed');
  model.isMended = true;
  await visitor.press('Retry');
  await visitor.sees(/^Completed$/, visitor.page.locator('.summary'));
});

test("a command's output and a todo list show while the command runs, also after a reload", async () => {
  const todos = [
    { text: 'Read the tests', status: 'done' },
    { text: 'Run the tests', status: 'in_progress' },
    { text: 'Report', status: 'pending' },
  ];
  const { api } = await Stack.start(teamOf([LEAD, runner('coder')]), {
    lead: [delegate('coder', 'Run the tests')],
    coder: [
      call('update_todos', { todos }),
      shell('printf "1 of 2\\r2 of 2\\n"'),
      shell('seq 41 43 | sed "s/^/passed /"; sleep 600'),
    ],
  });
  const visitor = await Visitor.arrive(browser, api);
  await visitor.fill({ 'Talk to': 'team (lead)' });
  await visitor.say('Test it');
  const work = visitor.page.getByRole('group', { name: 'Work of coder' });
  await visitor.sees('passed 43', work);
  await visitor.inspect('chat-working');
  await visitor.follow('Open the run');
  await visitor.page.reload();
  await visitor.sees('passed 43', work);
  await visitor.sees('Read the tests', work);
  await visitor.inspect('run-working');
  await visitor.press(/printf/);
  await visitor.sees(/^Exit code 0\.\s2 of 2$/, work);
  await visitor.press('Stop');
  await visitor.submit('Stop the run');
  await visitor.sees('The run was stopped');
});

test('a run starts on a folder of the server, and a follow-up builds on its branch', async () => {
  const repository = await tempRepository({ 'README.md': 'Shop\n' });
  const { api } = await Stack.start(teamOf([runner('solo')]), OBEDIENT);
  const visitor = await Visitor.arrive(browser, api);
  await visitor.fill({ Repository: 'A git URL', URL: 'shop' });
  await visitor.say('Look');
  await visitor.sees('Enter an address such as');
  await visitor.inspect('chat-repository');

  await visitor.go('Runs');
  await visitor.press('New run');
  await visitor.fill({
    Request: 'Run: printf "# Plan\\n\\nSell **pears**.\\n" > plan.md; echo 1 > one.txt',
    'Talk to': 'team (solo)',
    Repository: 'A folder on the server',
    Folder: repository.folder,
  });
  await visitor.inspect('run-new');
  await visitor.submit('Start the run');
  await visitor.follow('Conversation');
  await visitor.sees('Sell pears.');
  await visitor.say('Run: cat one.txt > two.txt');
  await visitor.page.getByRole('button', { name: 'two.txt', exact: true }).waitFor();
  await visitor.press('one.txt');
  const previews = visitor.page.getByRole('group', { name: 'Files' }).first().getByRole('region');
  expect(await previews.first().getAttribute('aria-label')).toBe('one.txt');
  await visitor.inspect('chat-results');
  const [latest] = (await api.get<{ runs: RunView[] }>('/v1/runs')).runs;
  expect(await repository.git('show', `${latest?.branch}:two.txt`)).toMatch(/^1\s*$/);
});

test('steering that is sent again arrives once, and a draft is not shown to the next person', async () => {
  const finish = latch();
  const stack = await Stack.start(teamOf(['solo'], { visibility: 'team' }), {
    solo: () => after(finish.opened, 'Done.')(),
  });
  const [ana, bea] = [await stack.api.human('ana'), await stack.api.human('bea')];
  const id = await ana.start();
  const visitor = await Visitor.arrive(browser, bea);
  const { page } = visitor;
  const message = page.getByLabel('Message', { exact: true });
  await visitor.fill({ Message: 'For a new chat' });
  await open(visitor, id);
  await visitor.follow('Conversation');
  const thread = page.url();
  await page.route('**/messages', async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await visitor.say('Keep it short');
  await visitor.sees('This may or may not have happened');
  await Promise.all([page.waitForResponse('**/messages'), visitor.press('Send')]);
  expect(await stack.events(id, 'run.steered')).toMatchObject([{ by: 'bea', text: 'Keep it short' }]);

  await page.locator('textarea:not([readonly])').waitFor();
  await visitor.fill({ Message: 'Half a thought' });
  await visitor.follow('New chat');
  await visitor.sees('What should be done?');
  expect(await message.inputValue()).toBe('For a new chat');
  await page.goto(thread);
  await page.reload();
  expect(await message.inputValue()).toBe('Half a thought');
  await visitor.press('Sign out');
  await visitor.fill({ Token: ana.token ?? '' });
  await visitor.press('Sign in');
  await page.goto(thread);
  await page.getByPlaceholder('Steer the work').waitFor();
  expect(await message.inputValue()).toBe('');
  finish.open();
});
