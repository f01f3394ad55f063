// The models play scripts, so this proves the screens and not the answers.
import type { ProviderView } from '@convoke/contracts';
import { call, httpError } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { mcpServer, says } from '../support/mcp-server';
import { echo } from '../support/plays';
import { installVersion } from '../support/skill-packages';
import { fakeModel, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const assistant = () => call('greet', { name: 'Ada' });
const open = (visitor: Visitor, section: string) =>
  visitor.page.getByRole('heading', { name: section }).click();

test('a provider is added, mended for a run that waits, and deleted, and its key goes to no new address', async () => {
  const stack = await Stack.start(teamOf(['solo'], { name: 'filed', models: { providers: { groq: {} } } }), {
    assistant,
    solo: () => httpError(503, { message: 'Down' }, { 'retry-after': '900' }),
  });
  const { api, model } = stack;
  const other = await fakeModel({ assistant, solo: ['Done.'] });
  const visitor = await Visitor.arrive(browser, api);
  await visitor.go('Providers');
  await visitor.sees('The environment', visitor.row('vllm'));
  await visitor.sees('A team file', visitor.row('groq'));
  await visitor.press('Add provider');
  await visitor.fill({ Provider: 'Another service or gateway' });
  await visitor.fill({ Name: 'house', Address: model.url, 'API key': 'the-key-of-the-house', Model: 'fake' });
  await open(visitor, 'Prices');
  await visitor.fill({ 'Input price': '0.4' });
  await visitor.press('Test and save');
  await visitor.sees('This is required.');
  await visitor.fill({ 'Output price': '1.6' });
  await visitor.inspect('provider-new');
  await visitor.submit('Test and save');
  await visitor.press('Change model');
  await visitor.fill({ Provider: 'house' });
  await visitor.inspect('default-model');
  await visitor.submit('Test and save');
  await visitor.sees('house/fake', visitor.region('Default model'));
  await visitor.inspect('providers');

  await stack.apply(teamOf(['solo']));
  const id = await api.start();
  await api.until(id, 'it waits', ({ waiting_on }) => waiting_on.length > 0);
  await visitor.page.reload();
  await visitor.sees('Last call failed', visitor.row('house'));
  expect(await visitor.page.getByText('Last call failed').count()).toBe(1);
  await visitor.inspect('provider-failed');
  await visitor.press('Edit house');
  expect(await visitor.page.content()).not.toContain('the-key-of-the-house');
  await visitor.fill({ Address: other.url });
  await visitor.press('Test and save');
  await visitor.sees('The address has changed, so type this again.');
  await visitor.inspect('provider-edit');
  expect(other.requests).toEqual([]);
  const { definition } = await api.get<ProviderView>('/v1/providers/house');
  await api.send('PUT', '/v1/providers/house', { ...definition, timeout: '1m' });
  await visitor.fill({ 'API key': 'the-key-of-the-other' });
  await visitor.press('Test and save');
  await visitor.sees('someone else saved first');
  await visitor.press('Let my next save overwrite it');
  await visitor.submit('Test and save');
  expect((await api.ended(id)).answer).toBe('Done.');
  expect(await api.get('/v1/providers/house')).toMatchObject({
    definition: { price: { input: 0.4, output: 1.6 } },
  });

  await visitor.press('Test house');
  await visitor.submit('Test');
  expect(other.of('assistant').at(-1)?.headers.authorization).toBe('Bearer the-key-of-the-other');
  await visitor.press('Delete house');
  await visitor.sees('loses provider "house"');
  await visitor.submit('Delete');
  await visitor.row('house').waitFor({ state: 'detached' });
});

test('an MCP server is added, tested, edited and deleted', async () => {
  const { api } = await Stack.start([], {});
  const { entry } = await mcpServer({ close: { run: () => says('') }, wipe: { run: () => says('') } });
  const visitor = await Visitor.arrive(browser, api);
  await visitor.go('MCP Servers');
  await visitor.press('Add MCP server');
  await visitor.fill({ Name: 'tracker', Kind: 'A program that Convoke starts', Command: 'no-such-program' });
  await visitor.press('Test and save');
  await visitor.sees('has no such program');
  await visitor.inspect('mcp-new');
  await visitor.fill({ Kind: 'A remote server, at an address', Address: entry.url });
  await visitor.press('Add header');
  const header = visitor.page.getByRole('group', { name: 'Header 1' });
  await header.getByLabel('Name').fill('Authorization');
  await header.getByLabel('Value').fill(entry.headers.Authorization);
  await visitor.submit('Test and save');
  await visitor.sees('tracker has 2 tools');
  await visitor.inspect('mcp-list');

  await visitor.press('Edit tracker');
  await open(visitor, 'Tools');
  await visitor.fill({ 'Never these tools': 'wipe' });
  await visitor.submit('Test and save');
  await visitor.press('Test tracker');
  await visitor.sees('tracker__close');
  await visitor.sees('Left out by its settings');
  await visitor.inspect('mcp-tools');
  await visitor.press('Close');
  await api.post('/v1/agents', { agent_key: 'clerk', allowed_tools: ['tracker__*'] });
  await visitor.press('Delete tracker');
  await visitor.sees('loses MCP server "tracker"');
  await visitor.submit('Delete');
  await visitor.sees('No MCP servers yet');
});

test('a skill is rolled back, a version is deleted, and a memory is corrected and deleted', async () => {
  const stack = await Stack.start([], {
    solo: ({ step, task }) =>
      step > 0
        ? 'Done.'
        : task.includes('Note')
          ? call('remember', { note: 'The depot is in Leeds.' })
          : 'Fine.',
    writer: [call('load_skill', { name: 'style' }), echo],
  });
  const { api, model } = stack;
  for (const version of ['1.0.0', '2.0.0']) await installVersion(api, 'style', version);
  await stack.apply(teamOf([{ name: 'writer', required_skills: ['style'] }], { name: 'press' }));
  await stack.apply(teamOf(['solo'], { memory: { enabled: true } }));
  const visitor = await Visitor.arrive(browser, api);
  await visitor.go('Skills', 'Versions of style');
  await visitor.press('Roll back');
  await visitor.sees('writer (press)', visitor.row('1.0.0'));
  await visitor.inspect('skill-versions');
  expect((await api.finish('Write', { team: 'press' })).answer).toContain('Rules of 1.0.0');
  await visitor.press('Delete style 1.0.0');
  await visitor.sees('gets version 2.0.0 instead');
  await visitor.submit('Delete');
  await visitor.sees('writer (press)', visitor.row('2.0.0'));

  const ada = await api.human('ada', { role: 'operator' });
  await ada.finish('Note where the depot is', { conversation: 'mine' });
  await visitor.go('Teams', 'team', 'Memory');
  await visitor.press('Correct this note');
  await visitor.fill({ Note: 'The depot is in York.' });
  await visitor.submit();
  await visitor.sees('Corrected by admin');
  await visitor.inspect('memory');
  await visitor.press("Delete this run's entry");
  await visitor.submit('Delete');
  await ada.finish('And now?', { conversation: 'mine' });
  expect(model.of('solo').at(-1)?.news).toMatch(/noted by solo: The depot is in York\.$/);

  await visitor.go('Schedules');
  await visitor.press('Create Schedule');
  await visitor.fill({ Name: 'digest', Task: 'Sum up.', Cron: '30 8 * * 1-5', 'Time zone': 'Berlin' });
  await visitor.sees('This is no time zone.');
  await visitor.fill({ 'Time zone': 'Europe/Berlin' });
  await visitor.sees('At 08:30');
  await visitor.inspect('schedule-meaning');
  await visitor.submit();
  await visitor.sees('in Europe/Berlin');
  await visitor.inspect('schedule-list');
});
