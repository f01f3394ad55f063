// The built dashboard in Chromium, on the real services. The models play scripts.
import type { RunView } from '@convoke/contracts';
import { httpError, latch } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import { after, delegate, write } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

test('a request is sent once, followed through a cap, a failure and an approval, and shows its costs and files', async () => {
  const browser = await launchBrowser();
  atEnd(() => browser.close());
  const [finish, model] = [latch(), { isMended: false }];
  const address = { base_url: 'env:VLLM_BASE_URL' };
  const team = teamOf(
    [
      { ...LEAD, model: 'paid/big' },
      { name: 'writer', model: 'own/small' },
    ],
    {
      models: { providers: { own: address, paid: { ...address, price: { input: 1000, output: 1000 } } } },
      budget: { daily: { max_tokens: 100 } },
      approvals: [{ tool: 'write_file' }],
    },
  );
  const { api } = await Stack.start(team, {
    lead: ({ step }) =>
      !model.isMended
        ? httpError(404, { message: 'No such model' })
        : step === 0
          ? delegate('writer', 'Count the stock')
          : after(finish.opened, 'Counted.')(),
    writer: [write('stock.csv', 'fruit,count\npears,7\n'), 'Written.'],
  });
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  const message = page.getByLabel('Message', { exact: true });

  await visitor.fill({ 'Talk to': 'team (lead)', Message: 'Take stock' });
  await visitor.go('Board');
  await visitor.go('Chat');
  expect(await message.inputValue()).toBe('Take stock');
  await page.route('**/v1/runs', async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await visitor.press('Send');
  await visitor.sees('This may or may not have happened');
  await page.reload();
  await visitor.press('Send');

  await visitor.sees('The daily cap of team team is reached');
  const { runs } = await api.get<{ runs: RunView[] }>('/v1/runs');
  expect(runs).toMatchObject([{ team: 'team', task: 'Take stock' }]);
  expect(await page.getByRole('log').getByText('Take stock').count()).toBe(1);
  expect(await message.inputValue()).toBe('');
  await visitor.press('Raise the daily cap');
  await visitor.fill({ Tokens: '5000000' });
  await visitor.submit('Raise and resume');

  await visitor.sees('No such model', page.getByRole('group', { name: 'The run failed' }));
  expect(await api.get('/v1/teams/team')).toMatchObject({
    definition: { budget: { daily: { max_tokens: 5_000_000 } } },
  });
  model.isMended = true;
  await visitor.press('Retry');

  await visitor.sees('Waiting for you', page.getByRole('list', { name: 'Delegated tasks' }));
  await visitor.go('Board');
  await page.getByRole('button', { name: /Count the stock.*Waiting for you/ }).click();
  await visitor.sees('Waiting for you', page.getByRole('dialog'));
  const { id } = runs[0] as RunView;
  await page.goto(`${api.url}/#/runs/${id}`);
  await visitor.sees('Waiting for you', visitor.region('Delegation'));
  const costOf = (name: string) =>
    visitor.region('Cost by model').getByRole('listitem').filter({ hasText: name });
  await visitor.sees(/\$\d/, costOf('paid/big'));
  await visitor.sees('cost unknown', costOf('own/small'));
  const before = await costOf('own/small').innerText();
  await api.decide(await api.pending(id));
  await costOf('own/small')
    .filter({ hasNotText: /[\d.K]+ tokens/.exec(before)?.[0] })
    .waitFor();

  await visitor.follow('Conversation');
  finish.open();
  await page.getByRole('cell', { name: 'pears' }).waitFor();
  await page.getByRole('button', { name: /tokens, \$[\d.]+ \+ unknown/ }).click();
  await visitor.sees('writer', visitor.region('Cost by agent'));
});
