// The models play scripts, so this proves the runtime and not the answers.
import { budgetTokens, type MemoryEntry, type Recording, type RunView } from '@convoke/contracts';
import { SPEND } from '@convoke/domain/budget';
import { teamKey } from '@convoke/domain/conversations';
import { call, chunks, delta, hang, httpError, latch, until, type Asked } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { attach } from './support/client';
import { after, createTask, echo, read, wait, write } from './support/plays';
import { expectSpendOf } from './support/spend';
import { LEAD, Stack, teamOf } from './support/stack';

const PAGES = 14;
const pages = attach(
  Object.fromEntries(Array.from({ length: PAGES }, (_, n) => [`${n}.txt`, `page ${n} `.repeat(600)])),
);

async function replay({ api }: Stack, id: string): Promise<string> {
  const recording = await api.get<Recording>(`/v1/runs/${id}/recording`);
  return (await api.post<RunView>('/v1/replays', { recording })).id;
}

const windowOf = (context_window: number) => ({ models: { providers: { vllm: { context_window } } } });

/** Writes long files, whose text lies in its calls, so that dropping tool output makes no room. */
function longWriter(files: number, opening: ReturnType<typeof call>[] = []) {
  let calls = 0;
  return () =>
    opening[calls++] ?? (calls <= files ? write(`${calls}.txt`, `part ${calls} `.repeat(900)) : 'Done.');
}

/** How many requests did not begin with all that the one before them held. */
const prefixBreaks = (requests: Asked[]) =>
  requests.filter(({ all }, n) => n > 0 && !all.startsWith(requests[n - 1]?.all ?? '')).length;

describe('compaction', () => {
  test('drops old tool output first, with no model call, and leaves the prompt alone in between', async () => {
    const stack = await Stack.start(teamOf(['solo'], windowOf(20_000)), {
      solo: ({ step }) => (step < PAGES ? read(`${step}.txt`) : 'Done.'),
    });
    const run = await stack.api.finish('Read.', pages);
    const compactions = await stack.events(run.id, 'history.compacted');
    expect(run.status).toBe('completed');
    expect(new Set(compactions.map(({ how }) => how))).toEqual(new Set(['outputs']));
    expect(stack.model.requests).toHaveLength(PAGES + 1);
    expect(prefixBreaks(stack.model.requests)).toBe(compactions.length);
    expect(compactions.length).toBeLessThan(3);
    expect(stack.model.requests.at(-1)?.all).toMatch(/dropped to save room. It began: .*page 0/);
    expect(stack.model.requests.at(-1)?.all).not.toContain('page 0 '.repeat(100));
  });

  test("then has the model write notes, pays for that, carries the human's words and the todo list, and replays", async () => {
    const replies = [
      'Learned: the well is dry.',
      httpError(500, { message: 'Down' }),
      ' ',
      'Learned: it rains.',
    ];
    const stack = await Stack.start(
      teamOf(['solo'], { ...windowOf(20_000), budget: { daily: { max_tokens: 5_000_000 } } }),
      {
        solo: longWriter(26, [
          call('update_todos', { todos: ['Dig deeper'] }),
          call('ask_human', { question: 'Which field?' }),
        ]),
        compactor: () => replies.shift() ?? 'Learned: nothing.',
      },
    );
    const { api, model, bus } = stack;
    const id = await api.start('Find water, and never dig on Sundays.');
    await api.decide(await api.pending(id), 'answer', { text: 'The north field.' });
    const run = await api.ended(id);
    const compactions = await stack.events(id, 'history.compacted');
    const promptAfter = (n: number) =>
      model.requests[model.requests.indexOf(model.of('compactor')[n] as Asked) + 1]?.all;

    expect(run.status).toBe('completed');
    expect(compactions.slice(0, 4).map(({ how }) => how)).toEqual(['summary', 'digest', 'digest', 'summary']);
    expect(model.of('compactor')[0]?.task).toMatch(/never dig on Sundays[^]*write_file.*part 3/);
    expect(promptAfter(0)).toContain('the well is dry');
    expect(promptAfter(2)).toMatch(/the well is dry[^]*in brief:[^]*write_file/);
    expect(model.of('compactor')[3]?.task).toMatch(/<earlier_notes>\nLearned: the well is dry/);
    expect(promptAfter(3)).toMatch(
      /never dig on Sundays[^]*The north field[^]*it rains[^]*\[pending\] Dig deeper/,
    );
    expect(promptAfter(3)).not.toContain('the well is dry');
    expect(prefixBreaks(model.of('solo'))).toBe(compactions.length);

    const steps = await stack.events(id, 'model.replied');
    const paid = [...steps, ...(await stack.events(id, 'compaction.replied'))];
    const charged = paid.reduce((sum, { usage }) => sum + budgetTokens(usage), 0);
    const counted = await bus.read.counters(id);
    expect(steps.map(({ step }) => step)).toEqual([...steps.keys()]);
    expect(run.usage.input_tokens).toBe(
      model.requests.reduce((sum, { bill }) => sum + (bill?.input ?? 0), 0),
    );
    expect([counted(SPEND.heldTokens), counted(SPEND.reservedTokens)]).toEqual([charged, 0]);
    expect((await bus.read.counters(teamKey({ name: 'team' })))(`tokens ${run.created_at.slice(0, 7)}`)).toBe(
      charged,
    );
    await expectSpendOf(api, run);

    const asked = model.requests.length;
    expect((await api.ended(await replay(stack, id))).status).toBe('completed');
    expect(model.requests).toHaveLength(asked);
  });

  test('a summary that is cut off is charged and asked for again, but not while the run is paused', async () => {
    let tries = 0;
    const stack = await Stack.start(teamOf(['solo'], windowOf(20_000)), {
      solo: longWriter(8),
      compactor: () => (tries++ === 0 ? hang : 'Learned: much.'),
    });
    const id = await stack.api.start();
    await until('a summary is asked for', () => tries > 0);
    await stack.api.post(`/v1/runs/${id}/pause`);
    await stack.restart('worker-runner');
    await stack.quiet(id);
    expect(tries).toBe(1);
    expect((await stack.events(id, 'compaction.failed'))[0]?.charged_tokens).toBeGreaterThan(5000);

    await stack.api.post(`/v1/runs/${id}/resume`);
    expect((await stack.api.ended(id)).status).toBe('completed');
    expect(stack.model.requests.at(-1)?.all).toContain('Learned: much.');
    expect(await stack.events(id, 'model.failed')).toEqual([]);
  });

  test("a scripted model's steps are not spent on summaries", async () => {
    const step = (n: number) => ({
      calls: [{ tool: 'write_file', arguments: { path: `${n}.txt`, content: 'word '.repeat(1000) } }],
    });
    const script = { solo: [...[0, 1, 2, 3, 4, 5].map(step), { say: 'Done.' }] };
    const models = {
      default_model: 'demo/x',
      providers: { demo: { kind: 'mock', context_window: 8000, script } },
    };
    const stack = await Stack.start(teamOf(['solo'], { models }), {});
    const { id, answer } = await stack.api.finish();
    expect(answer).toBe('Done.');
    expect(await stack.api.paths(id)).toHaveLength(6);
    expect((await stack.events(id, 'history.compacted'))[0]?.how).toBe('digest');
    expect(await stack.events(id, 'compaction.called')).toEqual([]);
  });

  test.each([
    ['before it overflows', { providers: { vllm: { context_window: 8000 } } }],
    ["on the provider's overflow error", {}],
  ])(
    "a lead's history is compacted %s, and keeps the goal, the roster and the open tasks",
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

test('150 steps on a prompt of 40,000 tokens, 95% of it cached, fit the default budget and one of 2 million', async () => {
  const usage = {
    prompt_tokens: 40_000,
    completion_tokens: 300,
    prompt_tokens_details: { cached_tokens: 38_000 },
  };
  const { api, model } = await Stack.start(teamOf(['solo']), {
    solo: ({ step }) => {
      const calls = [{ index: 0, id: `c${step}`, function: write('count.txt', `${step}`) }];
      return chunks(delta(step < 149 ? { tool_calls: calls } : { content: 'Done.' }, 'stop'), {
        choices: [],
        usage,
      });
    },
  });
  for (const budget of [undefined, { max_tokens: 2_000_000 }]) {
    const before = model.requests.length;
    const id = await api.start('Count.', { budget });
    // In stages, so that a slow machine is not taken for a stuck run.
    for (const steps of [50, 100])
      await api.until(
        id,
        `step ${steps}`,
        ({ status }) => status !== 'running' || model.requests.length > before + steps,
      );
    expect(await api.settled(id)).toMatchObject({
      status: 'completed',
      usage: { input_tokens: 6_000_000, cached_tokens: 5_700_000 },
    });
  }
}, 300_000);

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

  test('a note is kept once, without secrets, outlasts runs, is recalled, and goes with its run', async () => {
    const note = call('remember', { note: 'Deploys go through Zanzibar, with the key sk-0123456789.' });
    const stack = await Stack.start(
      teamOf(['solo'], { memory: { scope: 'team', max_entries: 1 } }),
      {
        solo: ({ task, step, news }) => {
          if (task.startsWith('Note')) return step < 2 ? note : 'Noted.';
          return task.startsWith('Look') && step === 0 ? call('recall', { query: 'deploy' }) : news;
        },
      },
      { env: { DEPLOY_KEY: 'sk-0123456789' } },
    );
    const { api } = stack;
    const notes = async () =>
      (await api.get<{ entries: MemoryEntry[] }>('/v1/teams/team/memory')).entries.filter(
        (each) => each.noted_by,
      );
    const first = await api.finish('Note it.');
    await api.finish('Water the plants.');
    expect((await api.finish('Feed the cat.')).answer).toContain(
      'noted by solo: Deploys go through Zanzibar',
    );
    const lookup = await api.finish('Look it up.');
    expect(lookup.answer).toMatch(/^- .*Deploys go through Zanzibar/);
    expect(await notes()).toMatchObject([
      {
        run_id: first.id,
        noted_by: 'solo',
        outcome: 'Deploys go through Zanzibar, with the key [redacted].',
      },
    ]);

    await api.send('DELETE', `/v1/teams/team/memory/${first.id}`);
    for (const { id } of [first, lookup]) {
      const outputs = async (run: string) =>
        (await stack.events(run, 'tool.finished')).map(({ output }) => output);
      expect(await outputs((await api.ended(await replay(stack, id))).id)).toEqual(await outputs(id));
    }
    expect(await notes()).toEqual([]);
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
