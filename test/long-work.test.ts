import { call, latch } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { attach } from './support/client';
import { after, createTask, echo, read, wait } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';

const PAGES = 14;
const pages = attach(
  Object.fromEntries(Array.from({ length: PAGES }, (_, n) => [`${n}.txt`, `page ${n} `.repeat(600)])),
);

describe('compaction', () => {
  test.each([
    ['before it overflows', { providers: { vllm: { context_window: 8000 } } }],
    ["on the provider's overflow error", {}],
  ])(
    "M3: a lead's history is compacted %s, and keeps the goal, the roster and the open tasks",
    async (_, models) => {
      const allRead = latch();
      let calls = 0;
      const stack = await Stack.start(
        teamOf([LEAD, { name: 'digger', goal: 'Digs holes.' }], { models }),
        {
          lead: () => {
            if (calls++ === 0) return createTask('Dig the well', 'digger');
            if (calls <= PAGES + 1) return read(`${calls - 2}.txt`);
            allRead.open();
            return calls === PAGES + 2 ? wait : 'Done.';
          },
          digger: [after(allRead.opened, 'Dug.')],
        },
        { contextWindow: 8000 },
      );
      const run = await stack.api.finish('Find water, and never dig on Sundays.', pages);
      const late = stack.model.of('lead')[PAGES + 1]?.all;
      expect(run.status).toBe('completed');
      expect(late).not.toContain('page 0 '.repeat(100));
      expect(late).toMatch(/digger.*Digs holes[^]*Find water, and never dig on Sundays[^]*Dig the well/);
      expect((await stack.events(run.id, 'model.failed')).length > 0).toBe(!('providers' in models));
    },
  );
});

describe('conversations', () => {
  test("carry history from run to run, and never to another conversation or another human's", async () => {
    const { api, model } = await Stack.start(teamOf(['solo']), { solo: () => 'Noted.' });
    await api.finish('My cat is called Juniper.', { conversation: 'pets' });
    await api.finish('What is it called?', { conversation: 'pets' });
    await api.finish('What is it called?', { conversation: 'other' });
    await api.finish('What is it called?');
    await (await api.human('eve')).finish('What is it called?', { conversation: 'pets' });
    expect(model.requests.map(({ all }) => all.includes('Juniper'))).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('memory', () => {
  const filler = (n: number) =>
    `Write the weekly note number ${n} on ${'office plants and parking '.repeat(15)}`;

  test("a relevant decision of the first run reaches the twentieth run's prompt, within a fixed size", async () => {
    const { api, model } = await Stack.start(teamOf(['solo'], { memory: { scope: 'team' } }), {
      solo: ({ task }) =>
        task.startsWith('Choose')
          ? 'We chose PostgreSQL for the billing ledger.'
          : `Written. ${'Nothing new. '.repeat(40)}`,
    });
    await api.finish('Choose a database for billing.');
    for (let n = 2; n < 20; n++) await api.finish(filler(n));
    await api.finish('Add a refunds table to the billing ledger.');
    const { task: prompt } = model.requests[19] ?? { task: '' };
    expect(prompt).toContain('We chose PostgreSQL');
    expect(prompt.length).toBeLessThan(4300);
    expect((await api.get<{ entries: unknown[] }>('/v1/teams/team/memory')).entries).toHaveLength(20);
  });

  test("stays with one person's conversation unless the team shares it", async () => {
    const { api, model } = await Stack.start(teamOf(['solo'], { memory: { max_entries: 5 } }), {
      solo: [echo],
    });
    const eve = await api.human('eve');
    await api.finish('My salary is 70000.', { memory_of: 'mine' });
    await eve.finish('What is the salary?', { memory_of: 'mine' });
    await api.finish('What is the salary?', { memory_of: 'mine' });
    expect(model.requests.map(({ all }) => all.includes('70000'))).toEqual([true, false, true]);
    expect(JSON.stringify(await eve.get('/v1/teams/team/memory?conversation=mine'))).not.toContain('70000');
  });
});

test('a task that cannot fit the model fails with advice', async () => {
  const { api } = await Stack.start(
    teamOf(['solo'], { models: { providers: { vllm: { context_window: 4000 } } } }),
    { solo: [call('list_files')] },
  );
  expect((await api.finish('word '.repeat(10_000))).reason).toContain('Put long input in a file');
});
