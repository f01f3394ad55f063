// The models play scripts, so this proves the screens and not the answers.
import type { ScheduleView } from '@convoke/contracts';
import { call, httpError } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import { Stack } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

test('a model that cannot call tools is refused with the reason, and a cron line is explained or refused', async () => {
  const browser = await launchBrowser();
  atEnd(() => browser.close());
  const { api, model } = await Stack.start(
    [],
    {
      assistant: ({ body }) =>
        body.model === 'good'
          ? call('greet', { name: 'Ada' })
          : body.model === 'strict' && body.tools
            ? httpError(400, { message: 'strict does not support tools' })
            : 'Hello, Ada.',
    },
    { key: 'the-key-of-the-model', env: { CONVOKE_MODEL: undefined, VLLM_BASE_URL: undefined } },
  );
  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  const refusedAt = async (label: string, words: RegExp, button = 'Test and save') => {
    await visitor.press(button);
    await visitor.sees(words, page.locator('.field', { has: page.getByLabel(label, { exact: true }) }));
  };
  await visitor.fill({
    Provider: 'vLLM',
    Model: 'chatty',
    Address: model.url,
    'API key': 'a-wrong-key-of-the-model',
  });
  await refusedAt('API key', /refuses this key/);
  await visitor.fill({ 'API key': 'the-key-of-the-model' });
  await refusedAt('Model', /chatty cannot call tools here: asked 3 times/);
  await visitor.fill({ Model: 'strict' });
  await refusedAt('Model', /cannot call tools.*strict does not support tools/);
  expect(await api.get('/v1/providers')).toMatchObject({ providers: [] });
  await visitor.fill({ Model: 'good' });
  await visitor.press('Test and save');
  await visitor.sees('is now the default');
  expect(await api.get('/v1/model')).toMatchObject({ model: 'vllm/good' });

  const cdp = await page.context().newCDPSession(page);
  await cdp.send('Emulation.setTimezoneOverride', { timezoneId: 'Asia/Tokyo' });
  await visitor.go('Schedules');
  await visitor.press('Create Schedule');
  await visitor.fill({ Name: 'digest', Task: 'Sum up.', Cron: '0 9 * * 1-5 *' });
  await refusedAt('Cron', /has 6 fields, and a schedule takes five/, 'Save');
  await visitor.fill({ Cron: '0 9 * * 1-5' });
  await visitor.sees('At 09:00, Monday through Friday, in Asia/Tokyo');
  expect(await page.getByRole('list', { name: 'Next times' }).getByRole('listitem').allInnerTexts()).toEqual(
    Array(3).fill(expect.stringMatching(/09:00 GMT\+9/)),
  );
  await visitor.submit();
  await visitor.sees(/09:00 GMT\+9/, visitor.row('digest'));
  expect(
    await api.send<ScheduleView>('PUT', '/v1/schedules/six', { cron: '0 0 9 1 1 *', task: 'Sum up.' }),
  ).toMatchObject({ time_zone: 'UTC', meaning: expect.stringContaining('the first is seconds') });
});
