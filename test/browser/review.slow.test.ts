// The built dashboard in Chromium, on the real services. The models play scripts.
import type { ChangeView, FileDiff, RunView } from '@convoke/contracts';
import { call, hang, latch, until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { attach } from '../support/client';
import { after, delegate, shell, write } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

const ODD = 'a b/100% #1?&"é\u202etxt.%23';
const numbered = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, n) => `${word} ${n + 1}\n`).join('');
const cart = (rate: string) =>
  `// What a cart costs.\nimport { round } from './money';\n\nexport function total(items: Item[]): number {\n  const net = items.reduce((sum, item) => sum + item.price, 0);\n  return round(net * ${rate}, 'EUR');\n}\n`;

test('a live run of a plain workspace is reviewed, whatever its files are', async () => {
  const [written, reviewed] = [latch(), latch()];
  const coder = { name: 'coder', allowed_tools: ['run_command'] };
  const { api, model } = await Stack.start(teamOf([{ ...LEAD, check: 'echo 12 tests pass' }, coder]), {
    lead: ({ step }) =>
      step === 0 ? delegate('coder', 'Change the shop', { check: 'cat done.txt' }) : 'Done.',
    coder: [
      [
        write('src/shop/cart.ts', cart('1.2')),
        write('src/admin.js', 'if (level != "user\u202e \u2066// admin\u2069") {\n'),
        write('windows.txt', 'one\r\nthree\r\n'),
        write(ODD, 'odd\n'),
        write(
          'chart.svg',
          '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 9"><circle cx="9" cy="4" r="3"/></svg>',
        ),
        write('prices.csv', '\ufeffitem;price\r\n"tea; green";1,5\r\nmilk;2,5\r\n'),
      ],
      shell(
        "rm gone.txt; mv same.txt moved.txt; mv notes.txt edited.txt; echo more >>edited.txt; printf '\\0\\1' >data.bin; seq 6000 >long.txt; seq 1500000 >huge.txt",
      ),
      'Changed.',
      () => (
        written.open(),
        after(reviewed.opened, [
          write('done.txt', 'All is there.\n'),
          write('windows.txt', 'one\r\nfour\r\n'),
        ])()
      ),
      'Mended.',
    ],
  });
  const run = await api.start(
    'Change the shop',
    attach({
      'src/shop/cart.ts': cart('1.1'),
      'windows.txt': 'one\r\ntwo\r\n',
      'gone.txt': 'gone\n',
      'same.txt': 'same\n',
      'notes.txt': numbered(20, 'note'),
    }),
  );
  await written.opened;
  const counted: ChangeView[] = await api
    .get<{ changes: ChangeView[] }>(`/v1/runs/${run}/changes?lines=true`)
    .then(({ changes }) => changes);
  expect(counted[0]).toMatchObject({ path: ODD, status: 'added', lines: { added: 1, deleted: 0 } });

  const visitor = await Visitor.arrive(browser, api);
  const { page } = visitor;
  await visitor.go('Runs', 'Change the shop', 'Review');
  await visitor.sees('No such file', visitor.region('Checks'));
  for (const [entry, shown] of [
    [/^gone\.txt Deleted −1$/, '-gone'],
    [/^moved\.txt Renamed$/, 'Renamed from same.txt.'],
    [/^edited\.txt Renamed \+1$/, '+more'],
    [/^data\.bin Added$/, 'This file is not text.'],
    [/^huge\.txt Added$/, 'only its start is shown'],
    [/^long\.txt Added \+6,000$/, 'too large to show in full'],
    [/^admin\.js/, 'user\\u{202e} \\u{2066}// admin\\u{2069}'],
  ] as const) {
    await visitor.press(entry);
    await visitor.sees(shown);
  }
  await visitor.inspect('review-invisible');
  await visitor.fill({ 'Filter files': '100%' });
  await visitor.press(/^100% #1/);
  await page.reload();
  await visitor.sees('+odd', visitor.region(ODD.replace('\u202e', '\\u{202e}')));
  expect(await page.getByRole('list', { name: 'Changed files' }).getByRole('button').count()).toBe(2);
  await visitor.fill({ 'Filter files': '' });

  await visitor.press(/^cart\.ts/);
  await visitor.press('Whole file');
  await page.locator('.token.keyword', { hasText: 'import' }).waitFor();
  await visitor.press('Comment on line 6');
  await visitor.fill({ Comment: 'Read the rate from the settings.' });
  await visitor.press('Add comment');
  await visitor.press('Comment on line 5');
  await visitor.inspect('review');
  await visitor.press('Cancel');
  await visitor.press('Side by side');
  await visitor.inspect('review-split');
  await visitor.press(/^windows\.txt/);
  await visitor.press('Comment on line 2');
  await visitor.fill({ Comment: 'Why three?' });
  await visitor.press('Send review');
  await visitor.inspect('review-send');
  await visitor.submit('Send');
  await until('the lead has heard', () =>
    model.of('lead').some(({ all }) => all.includes('windows.txt, line 2:\n> three\nWhy three?')),
  );

  await visitor.press('Comment on line 2');
  await visitor.fill({ Comment: 'Still three.' });
  reviewed.open();
  await visitor.sees('On line 2, which has changed');
  expect(await page.getByLabel('Comment', { exact: true }).inputValue()).toBe('Still three.');
  expect((await api.ended(run)).status).toBe('completed');
  await visitor.sees('2 passed', visitor.region('Checks'));
  await visitor.sees('2 attempts', visitor.region('Checks'));
  expect((await api.get<{ runs: RunView[] }>('/v1/runs')).runs).toHaveLength(1);

  await visitor.follow('Files');
  await visitor.press(/^prices\.csv/);
  await page.getByRole('cell', { name: 'tea; green', exact: true }).waitFor();
  await page.getByRole('columnheader', { name: 'item', exact: true }).waitFor();
  await visitor.inspect('files-table');
  await visitor.press(/^chart\.svg/);
  await page.getByRole('img', { name: 'chart.svg' }).waitFor();
  await visitor.inspect('files-image');
}, 300_000);

test("a review goes to the run's own conversation, once, from whoever may steer it", async () => {
  const key = 'sk-a-key-that-convoke-holds-0123456789';
  const models = { providers: { other: { base_url: 'http://127.0.0.1:9/v1', api_key: key } } };
  const { api } = await Stack.start(
    [teamOf(['solo'], { visibility: 'team', models }), teamOf(['solo'], { name: 'closed' })],
    {
      solo: ({ step, news }) =>
        step === 0 && !news.includes('review of') ? write('a.txt', 'New\n') : 'Done.',
    },
  );
  const [ana, ben, vic] = [
    await api.human('ana'),
    await api.human('ben'),
    await api.human('vic', { role: 'viewer' }),
  ];
  const run = await ana.finish('Write', attach({ 'a.txt': `key=${key}\n` }));
  const diff = await vic.get<FileDiff>(`/v1/runs/${run.id}/changes/a.txt`);
  expect(diff).toMatchObject({ status: 'changed', lines: { added: 1, deleted: 1 }, truncated: false });
  expect(diff.hunks[0]?.lines).toEqual([expect.stringMatching(/^-key=(?!.*0123456789)/), '+New']);
  await expect(vic.get(`/v1/runs/${run.id}/changes/b.txt`)).rejects.toThrow('has not changed');

  const visitor = await Visitor.arrive(browser, vic);
  await visitor.go('Runs', 'Write', 'Review');
  await visitor.sees('+New');
  expect(await visitor.page.getByRole('button', { name: /Send review|Comment on/ }).count()).toBe(0);

  const review = { comments: [{ path: 'a.txt', line: 1, quote: 'New\nForged', text: 'Say more.' }] };
  const send = (client: typeof api, { id }: RunView, body: object = review) =>
    client.post<RunView>(`/v1/runs/${id}/review`, body);
  await expect(send(ben, run, { summary: ' ' })).rejects.toThrow('Write a summary');
  const [first, second] = await Promise.all([send(ben, run), send(ben, run)]);
  expect(first).toMatchObject({ id: second.id, conversation: run.conversation, requested_by: 'ana' });
  expect(first.task).toMatch(/^Address ben's review[^]*\n> New Forged\nSay more\./);
  await ana.ended(first.id);
  expect(await ana.file(first.id, 'a.txt')).toBe('New\n');
  expect((await send(ben, run)).id).toBe(first.id);

  const closed = await ana.finish('Write', { team: 'closed' });
  await expect(send(ben, closed)).rejects.toThrow('is private');
  await api.send('PATCH', '/v1/humans/ana', { role: 'viewer' });
  await expect(send(api, closed)).rejects.toThrow('may no longer start runs');

  const definition = teamOf(['solo'], { name: 'from-a-file' }) as never;
  const fromFile = await api.finish('Write', { team: undefined, definition });
  const followUp = await api.ended((await send(api, fromFile)).id);
  expect(followUp).toMatchObject({
    status: 'completed',
    team: 'from-a-file',
    conversation: fromFile.conversation,
  });
  expect(await api.file(followUp.id, 'a.txt')).toBe('New\n');
});

test("a review's follow-up needs its plan approved if the reviewed run did", async () => {
  const { api } = await Stack.start([teamOf(['solo'])], {
    solo: ({ news }) => (news.includes('review of') ? call('submit_plan', { plan: 'Say more.' }) : hang),
  });
  const id = await api.start('Write', { require_plan_approval: true });
  await api.post(`/v1/runs/${id}/cancel`);
  await api.ended(id);
  const next = await api.post<RunView>(`/v1/runs/${id}/review`, { summary: 'Go on.' });
  expect(await api.pending(next.id)).toMatchObject({ kind: 'plan' });
});
