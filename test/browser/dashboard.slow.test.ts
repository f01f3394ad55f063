// The built dashboard in Chromium, on the real services. The models play scripts, so this proves the screens and not the answers.
import { buffer } from 'node:stream/consumers';
import type { AgentView, TeamView } from '@convoke/contracts';
import { call, delta, fakeTelegram, httpError, latch, until, type Reply } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { ZipFile } from 'yazl';
import { atEnd } from '../support/clean-up';
import { attach } from '../support/client';
import { after, createTask, delegate, echo, read, wait, write } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { PHONE, Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const inTwoParts = (first: string, between: Promise<void>, rest: string): Reply => ({
  raw(response) {
    const chunk = (...args: Parameters<typeof delta>) => `data: ${JSON.stringify(delta(...args))}\n\n`;
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write(chunk({ role: 'assistant', content: first }));
    void between.then(() => response.end(chunk({ content: rest }) + chunk({}, 'stop')));
  },
});

test('a first visit leads from signing in, through connecting a model, to a streamed answer', async () => {
  const seen = latch();
  const stack = await Stack.start(
    [],
    {
      assistant: [call('greet', { name: 'Ada' })],
      manager: ({ news }) =>
        news.includes('Who are you')
          ? inTwoParts('I am the Manager. ', seen.opened, 'I hand work to **your teams**.')
          : news.includes('Read my notes')
            ? read('notes.txt')
            : `Heard: ${news}`,
    },
    { env: { CONVOKE_MODEL: undefined, VLLM_BASE_URL: undefined } },
  );
  const visitor = await Visitor.arrive(browser, stack.api.as(null));
  await visitor.page.goto(`${stack.api.url}/#code=cvc_used`);
  await visitor.sees('This link is used up');
  await visitor.fill({ Token: 'wrong' });
  await visitor.press('Sign in');
  await visitor.sees('The token is wrong');
  await visitor.inspect('sign-in');
  await visitor.fill({ Token: stack.api.token ?? '' });
  await visitor.press('Sign in');

  await visitor.fill({
    Provider: 'vLLM',
    Model: 'fake',
    Address: stack.model.url,
  });
  await visitor.inspect('welcome');
  await visitor.press('Test and save');
  await visitor.sees('What should be done?');
  await visitor.inspect('chat-new');
  await visitor.say('Who are you?');
  await visitor.sees('I am the Manager.');
  seen.open();
  await visitor.sees('I hand work to your teams.');

  await visitor.page.getByPlaceholder('Message manager').waitFor();
  await visitor.page
    .locator('input[type=file]')
    .setInputFiles({ name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('Buy oranges') });
  await visitor.say('Read my notes');
  await visitor.sees('Buy oranges');
  await visitor.press('Delete conversation');
  await visitor.submit('Delete');
  await visitor.sees('Your conversations will be listed here.');
  expect(await stack.api.get('/v1/runs')).toMatchObject({ runs: [] });
});

test('a team chatbot is built, connected, asked and watched, and a skill is given out', async () => {
  const [working, keyMended] = [latch(), { yet: false }];
  const telegram = await fakeTelegram('polling');
  atEnd(() => telegram.stop());
  const stack = await Stack.start([], {
    summoner: ({ all }) =>
      all.includes('Senior') && !keyMended.yet
        ? httpError(401, { message: 'Bad key' })
        : '# Soul\n\nBe thorough.',
    lead: [
      [delegate('researcher', 'Compare the async models'), delegate('coder', 'Write both HTTP servers')],
      'Here are both results.',
    ],
    researcher: [after(working.opened, 'Rust polls futures, and Go schedules goroutines.')],
    coder: [after(working.opened, write('server.go', 'package main\n')), 'Both are written.'],
  });
  const visitor = await Visitor.arrive(browser, stack.api);
  const { page } = visitor;
  await visitor.go('Agents');
  expect(page.url()).not.toContain('code');

  for (const fields of [
    {
      Key: 'researcher',
      'Display name': 'Research Specialist',
      Type: 'Predefined',
      Description: 'Deep research specialist.',
    },
    {
      Key: 'coder',
      'Display name': 'Code Specialist',
      Type: 'Predefined',
      Description: 'Senior software engineer.',
    },
    { Key: 'lead', 'Display name': 'Assistant', Type: 'Open', Description: '' },
  ]) {
    await visitor.press('Create Agent');
    await visitor.fill({ ...fields, Provider: 'vLLM', Model: 'fake' });
    if (fields.Key === 'coder') await visitor.inspect('agent-new');
    await visitor.submit();
  }
  await visitor.sees('Active', visitor.row('Research Specialist'));
  await visitor.sees('Summon failed', visitor.row('Code Specialist'));
  await visitor.inspect('agents');
  await visitor.follow('Code Specialist');
  await visitor.sees('Summoning failed');
  await visitor.inspect('agent');
  keyMended.yet = true;
  await visitor.press('Retry summoning');
  await visitor.sees(/^Active$/);
  await visitor.follow('Files');
  await visitor.press(/^SOUL\.md/);
  await visitor.fill({ Content: 'Prefer simple code.' });
  await visitor.press('Save');
  await visitor.sees('Saved.');
  await visitor.inspect('agent-files');

  await visitor.go('Teams');
  await visitor.press('Create Team');
  await visitor.fill({
    Name: 'Assistant Team',
    Description: 'Personal assistant team with research and coding capabilities',
    Lead: 'lead',
    researcher: true,
    coder: true,
  });
  await visitor.inspect('team-new');
  await visitor.submit();
  await visitor.sees('Assistant Team');
  await visitor.inspect('teams');
  await visitor.go('Agents', 'Assistant', 'Files');
  await visitor.press(/^TEAM\.md/);
  await visitor.sees(/delegate to[^]*researcher/);

  await visitor.go('Channels');
  await visitor.press('Add channel');
  await visitor.fill({
    'Channel type': 'Telegram',
    Name: 'team-telegram',
    Agent: 'lead (Assistant Team)',
    'Bot token': String(telegram.channel.token),
    'Allowed users and chats': telegram.ids.ann,
  });
  await page.getByText('More settings').click();
  await visitor.fill({ 'API address': String(telegram.channel.base_url) });
  await visitor.inspect('channel-new');
  await visitor.submit();
  await until('the bot listens', () => telegram.listeners());
  await telegram.say({ from: 'bob', text: 'Hello?' });
  await visitor.sees('telegram:12');
  await visitor.inspect('channels');
  await visitor.press(/^Pair /);
  await visitor.submit('Let them in');

  await visitor.go('Teams', 'Assistant Team', 'Task Board');
  await visitor.sees('No tasks yet');
  await telegram.say({
    from: 'ann',
    text: "How do Rust's async model and Go's goroutines differ? Write an HTTP server in each.",
  });
  await visitor.sees('Compare the async models', visitor.region('In-Progress'));
  await visitor.sees('Write both HTTP servers', visitor.region('In-Progress'));
  await visitor.inspect('team-board');
  working.open();
  await until('Ann has the answer', () =>
    telegram.seen.some(({ text }) => text.includes('Here are both results.')),
  );
  expect(stack.model.of('coder')[0]?.all).toContain('Prefer simple code.');
  await visitor.region('Done').getByRole('button', { name: 'Compare the async models' }).click();
  await visitor.sees('Rust polls futures');
  await visitor.inspect('task');
  await page.keyboard.press('Escape');
  await visitor.sees('Write both HTTP servers', visitor.region('Done'));
  await visitor.fill({ 'Select all in Done': true });
  await visitor.press('Delete tasks');
  await visitor.submit('Delete');
  await visitor.sees('No tasks yet');

  await visitor.follow('Settings');
  await visitor.fill({
    'Workspace Scope': 'Shared: one folder for all',
    'Progress Notifications': 'Leader: the lead decides what to tell',
  });
  await visitor.press('Save');
  await visitor.sees('Saved.');
  await visitor.inspect('team-settings');
  expect(await stack.api.get<TeamView>('/v1/teams/Assistant%20Team')).toMatchObject({
    workspace_scope: 'shared',
    progress: 'leader',
    agents: { length: 3 },
  });

  const zip = new ZipFile();
  zip.addBuffer(
    Buffer.from(
      '---\nname: bilingual-doc-review\ndescription: Compares a document with its translation.\n---\nList each difference.\n',
    ),
    'bilingual-doc-review/SKILL.md',
  );
  zip.end();
  await visitor.go('Skills');
  await visitor.press('Distribute Skill');
  await page.getByLabel('Skill package').setInputFiles({
    name: 'bilingual-doc-review.zip',
    mimeType: 'application/zip',
    buffer: await buffer(zip.outputStream),
  });
  await visitor.fill({ 'researcher (Assistant Team)': true });
  await visitor.inspect('skill-upload');
  await visitor.submit('Distribute');
  await visitor.sees('Held by researcher');
  await visitor.inspect('skills');
  await visitor.go('Agents', 'Research Specialist', 'Skills');
  await visitor.sees('Compares a document with its translation.');
  await visitor.inspect('agent-skills');
  expect((await stack.api.get<AgentView>('/v1/agents/researcher')).required_skills).toEqual([
    'bilingual-doc-review',
  ]);
});

test('a run is approved, steered and read, and nothing that an agent wrote runs or loads', async () => {
  const script = '<script>window.ran = 1</script><img src="/bait" onerror="window.ran = 1">';
  const hostile = `${script}\n\n![pixel](/bait.png) [run](javascript:window.ran=1) [switch](#code=other)`;
  const resumed = latch();
  const stack = await Stack.start(
    teamOf([LEAD, 'writer'], {
      approvals: [{ tool: 'delegate' }],
      memory: { enabled: true, scope: 'team' },
    }),
    {
      lead: ({ step, all }) =>
        step === 0 ? delegate('writer', `Draw ${script}`) : all.includes('Drawn.') ? hostile : 'Noted.',
      writer: ({ step }) =>
        step > 0
          ? 'Drawn.'
          : after(resumed.opened, [
              write('logo.svg', '<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran = 1"/>'),
              write('notes.md', hostile),
              write('page.html', script),
              write('plan.txt', 'one\nthree\n'),
            ])(),
    },
  );
  await stack.api.start('Make the launch page', {
    attachments: [
      ...(attach({ 'plan.txt': 'one\ntwo\n', 'long.log': `At first\n${'-'.repeat(2 ** 21)}` }).attachments ??
        []),
      { path: 'dot.png', content: PIXEL, encoding: 'base64' },
    ],
  });
  const visitor = await Visitor.arrive(browser, stack.api);
  const { page } = visitor;
  const harmless = async () => {
    expect(await page.evaluate('window.ran')).toBeUndefined();
    expect(
      await page
        .locator('main')
        .locator('script, iframe, img:not([src^="data:image/png"]), a[href^="javascript"], a[href*="code="]')
        .count(),
    ).toBe(0);
  };

  await visitor.go('Approvals');
  await visitor.sees('lead wants to call delegate');
  await visitor.sees(script);
  await visitor.inspect('approvals');
  await visitor.go('Chat');
  await page.getByRole('link', { name: 'Make the launch page' }).click();
  await visitor.sees('lead wants to call delegate');
  await visitor.inspect('chat');
  await visitor.press('Approve');
  await visitor.sees('In progress');
  await visitor.follow('Open the run');
  await visitor.press('Pause');
  await visitor.press('Resume');
  await visitor.press('Steer');
  await visitor.fill({ Message: 'Keep it short' });
  await visitor.submit('Send');
  await visitor.sees('Keep it short', visitor.region('Timeline'));
  await until('the lead has heard', () =>
    stack.model.of('lead').some(({ all }) => all.includes('Keep it short')),
  );
  resumed.open();
  await visitor.sees('window.ran', visitor.region('Answer'));
  await visitor.sees('writer', visitor.region('Cost by agent'));
  await harmless();
  await visitor.inspect('run');

  await visitor.follow('Transcripts');
  await visitor.press(/^writer/);
  await visitor.sees('Drawn.');
  await visitor.sees(/^one\s+three\s*$/);
  await harmless();
  await visitor.inspect('run-transcripts');
  await visitor.follow('Files');
  for (const name of ['notes.md', 'logo.svg', 'page.html']) {
    await visitor.press(new RegExp(`^${name}`));
    if (name === 'logo.svg') await visitor.press('Source');
    await visitor.sees('window.ran');
    await harmless();
  }
  await visitor.press(/^dot\.png/);
  await page.getByRole('img', { name: 'dot.png' }).waitFor();
  const start = page.waitForResponse(/files\/long\.log/);
  await visitor.press(/^long\.log/);
  await visitor.sees('At first');
  expect((await (await start).body()).length).toBe(64 * 1024);
  await visitor.follow('Review');
  await visitor.press(/^plan\.txt/);
  await visitor.sees('-two');
  await visitor.inspect('run-files');

  await visitor.go('Teams', 'team');
  await visitor.inspect('team');
  await visitor.follow('Memory');
  await visitor.sees('Make the launch page');
  await visitor.inspect('team-memory');
  await visitor.press("Delete this run's entry");
  await visitor.submit('Delete');
  await visitor.sees('Nothing is remembered');
  await visitor.follow('YAML');
  await visitor.fill({
    'Team file': `${await page.getByLabel('Team file').inputValue()}description: Makes pages\n`,
  });
  await visitor.press('Apply');
  await visitor.sees('Makes pages', page.locator('.about'));
  await visitor.inspect('team-yaml');
  for (const section of ['Runs', 'Spend', 'Health']) {
    await visitor.go(section);
    await visitor.inspect(section.toLowerCase());
  }
});

test('the board catches up on what changed while the gateway was away', async () => {
  const away = latch();
  const stack = await Stack.start(teamOf([LEAD, 'worker']), {
    lead: ({ step }) =>
      step === 0
        ? [createTask('Finish unseen', 'worker'), createTask('Wait for a taker')]
        : step === 1
          ? wait
          : new Promise<Reply>(() => {}),
    worker: [after(away.opened, 'Done.')],
  });
  const run = await stack.api.start();
  const visitor = await Visitor.arrive(browser, stack.api);
  await visitor.go('Task Board');
  await visitor.sees('Finish unseen', visitor.region('In-Progress'));
  await stack.stop('gateway');
  await visitor.sees('The connection to Convoke is lost');
  away.open();
  await until('the task is done', async () =>
    (await stack.events(run, 'task.changed')).some(({ task }) => task.status === 'completed'),
  );
  await stack.add('gateway');
  await visitor.sees('Finish unseen', visitor.region('Done'));
  await visitor.fill({ 'Select Wait for a taker': true });
  await visitor.inspect('board');
  await visitor.press('Cancel tasks');
  await visitor.sees('Wait for a taker', visitor.region('Done'));
  await visitor.go('Runs', 'Do the job.');
  await visitor.press('Stop');
  await visitor.submit('Stop the run');
  expect((await stack.api.ended(run)).status).toBe('cancelled');
});

test('a form that someone else has saved over shows what changed, and a deletion shows what hangs on it', async () => {
  const { api } = await Stack.start(teamOf([{ name: 'solo', allowed_tools: ['run_command'] }]), {});
  await api.send('PUT', '/v1/schedules/digest', { cron: '0 9 1 1 *', team: 'team', task: 'Sum up.' });
  const admin = await Visitor.arrive(browser, api);
  await admin.go('Agents', 'solo');
  await admin.fill({ Description: 'Mine' });
  await api.send('PUT', '/v1/agents/solo', { allowed_tools: [] });
  await admin.press('Save');
  await admin.sees(/-\s+- run_command/, admin.region('What changed'));
  await admin.inspect('agent-stale');
  expect(await api.get('/v1/agents/solo')).toMatchObject({ description: '', allowed_tools: [] });

  await admin.press('Start again from theirs');
  await admin.region('What changed').waitFor({ state: 'detached' });
  await admin.fill({ Description: 'Mine again' });
  await admin.press('Save');
  await admin.sees('Saved.');
  expect(await api.get('/v1/agents/solo')).toMatchObject({ description: 'Mine again', allowed_tools: [] });

  await admin.go('Teams', 'team');
  await admin.press('Delete team');
  await admin.sees(/Schedule digest: is deleted/);
  await admin.inspect('team-delete');
});

test('an administrator adds a schedule and a viewer, who gets about by keyboard and is offered nothing to change', async () => {
  const stack = await Stack.start(teamOf(['solo']), { solo: echo });
  const admin = await Visitor.arrive(browser, stack.api);
  await admin.go('Schedules');
  await admin.press('Create Schedule');
  await admin.fill({ Name: 'digest', Team: 'team', Task: "Sum up yesterday's incidents", Cron: 'never' });
  await admin.press('Save');
  await admin.page.getByRole('alert').waitFor();
  await admin.inspect('schedule-new');
  await admin.fill({ Cron: '0 9 1 1 *' });
  await admin.submit();
  await admin.sees('0 9 1 1 *');
  await admin.inspect('schedules');
  await admin.go('Humans');
  await admin.press('Add human');
  await admin.fill({ Name: 'vera', Role: 'Viewer: reads' });
  await admin.inspect('human-new');
  await admin.press('Save');
  const token = await admin.page.getByLabel('Token', { exact: true }).inputValue();
  await admin.submit('Close');
  await admin.inspect('humans');
  await admin.go('Audit trail');
  await admin.inspect('audit');

  const viewer = await Visitor.arrive(browser, stack.api.as(token));
  await viewer.sees('vera');
  await viewer.page.setViewportSize(PHONE);
  await viewer.tabTo('Menu');
  await viewer.tabTo('Schedules');
  await viewer.sees('digest');
  await viewer.inspect('schedules-of-viewer');
  for (const [section, content] of [
    ['Agents', 'solo'],
    ['Teams', 'solo'],
    ['Schedules', 'digest'],
    ['Skills', 'github'],
  ] as const) {
    await viewer.go(section);
    await viewer.sees(content);
    expect(await viewer.page.getByRole('main').getByRole('button').count()).toBe(0);
  }
  expect(await viewer.page.getByRole('link', { name: /Channels|Humans/ }).count()).toBe(0);
  await stack.api.send('DELETE', '/v1/humans/vera/token');
  await viewer.sees('ended or revoked');
});
