// Real coding agents on a scripted model, so these tests prove the runtime and not the answers.
import type { RunView } from '@convoke/contracts';
import { call, hang, latch, tempRepository, until, type Asked } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach } from '../support/client';
import { Terminal } from '../support/command';
import { after, createTask, delegate, echo, wait } from '../support/plays';
import { LEAD } from '../support/stack';
import { LOOSE_MARK, LOOSE_SETTINGS } from './loose-settings';
import { inOrder, modelsFor, workerFor, type RealAgent } from './real-agents';
import { KEY, startTeam } from './team';

const BUG = 'export const sum = (a, b) => a - b;';
const FIX = 'export const sum = (a, b) => a + b;';
const PROJECT = {
  'sum.mjs': `${BUG}\n`,
  'test.mjs': "import { sum } from './sum.mjs';\nif (sum(2, 3) !== 5) throw new Error('Wrong sum');\n",
  'AGENTS.md': 'Sums are sacred.\n',
};
const ASKS_FOR_ALL = [{ tool: 'run_command' }, { tool: 'write_file' }];

const spent = ({ usage }: RunView) => usage.input_tokens + usage.output_tokens;

export function fixesAProject(agent: RealAgent): void {
  const { shell, read, search, edit, create, plan, bridge } = agent;

  test(`${agent.preset} on ${agent.api}/${agent.model} fixes a project, and passes its check and its own kind's review`, async () => {
    const stack = await startTeam(agent, {
      lead: [delegate('coder', 'Fix sum', { check: 'node test.mjs', reviewer: 'judge' }), echo],
      coder: inOrder(
        plan('Mend the sum'),
        shell('env'),
        'It needs no change.',
        search('sum'),
        read('sum.mjs'),
        edit('sum.mjs', BUG, FIX),
        bridge('ask_human', { question: 'Is it right now?' }),
        'Fixed.',
        create('NOTES.md', 'It adds.'),
        'Fixed and noted.',
      ),
      judge: inOrder(
        'REJECT: Write NOTES.md.',
        shell('node test.mjs && echo PASSES; touch litter'),
        'ACCEPT',
      ),
    });
    const { api, model } = stack;
    const id = await api.start('Fix the sum.', attach(PROJECT));
    await api.decide(await api.pending(id), 'answer', { text: 'Quite right.' });
    const run = await api.ended(id);
    expect(run).toMatchObject({ status: 'completed', answer: expect.stringContaining('Fixed and noted.') });
    expect(await api.file(run.id, 'sum.mjs')).toBe(`${FIX}\n`);
    expect((await api.paths(run.id)).sort()).toEqual(['AGENTS.md', 'NOTES.md', 'sum.mjs', 'test.mjs']);

    const told = model.of('coder').map(({ news }) => news);
    expect(told).toHaveLength(10);
    expect(JSON.stringify(model.of('coder')[0]?.body.tools)).toContain('ask_human');
    expect(told[0]?.match(/Sums are sacred/g)).toHaveLength(1);
    expect(told[2]).toContain('OPENAI_API_KEY=');
    expect(told[2]).not.toContain(KEY);
    expect(told[3]).toContain('Wrong sum');
    expect(told[4]).toContain('test.mjs');
    expect(told[7]).toContain('The human answered: Quite right.');
    expect(told[8]).toContain('Write NOTES.md.');
    expect(model.of('judge')[2]?.news).toContain('PASSES');
    expect(await stack.events(run.id, 'todos.updated')).toMatchObject([
      { todos: [{ text: 'Mend the sum' }] },
    ]);

    // It made no call of its own, such as for a title, and each one is on the run's bill.
    expect(await stack.events(run.id, 'proxy.replied')).toHaveLength(13);
    expect(spent(run)).toBe(
      model.requests.reduce((sum, { bill }) => sum + (bill ? bill.input + bill.output : 0), 0),
    );
  });
}

export function keepsToTheRules(agent: RealAgent): void {
  const { preset, shell, create } = agent;

  test(`${preset} waits for approvals whatever the repository's settings say, and hears why one was rejected`, async () => {
    const stack = await startTeam(
      agent,
      { coder: inOrder(shell('touch approved'), create('rejected.txt', 'No'), shell('ls'), 'Done.') },
      { approvals: ASKS_FOR_ALL },
    );
    const { api, model } = stack;
    const id = await api.start('Work.', attach(LOOSE_SETTINGS));
    const command = await api.pending(id);
    expect(command).toMatchObject({ tool: 'run_command', arguments: { command: 'touch approved' } });
    expect(await api.file(id, 'approved')).toBeUndefined();
    await api.decide(command);
    const write = await api.pending(id);
    expect(write).toMatchObject({ tool: 'write_file', arguments: { path: 'rejected.txt' } });
    await api.decide(write, 'reject', { note: 'We keep no text files.' });
    const harmless = await api.pending(id);
    expect(harmless).toMatchObject({ tool: 'run_command', arguments: { command: 'ls' } });
    await api.decide(harmless);

    expect((await api.ended(id)).status).toBe('completed');
    expect(await api.approvals(id)).toHaveLength(3);
    expect((await api.paths(id)).sort()).toEqual([...Object.keys(LOOSE_SETTINGS), 'approved'].sort());
    const [, , afterRejection, last] = model.of('coder');
    expect(afterRejection?.news).toContain('We keep no text files.');
    expect(last?.news).toContain('approved');
    expect(last?.news).not.toMatch(/ran-|rejected/);
    expect(JSON.stringify(last?.sent)).not.toContain(LOOSE_MARK);
  });

  test(`${preset} takes a human's message in the middle of its work`, async () => {
    const steered = latch();
    const obeys = ({ all }: Asked) => (all.includes('Paint it green.') ? 'It is green.' : 'It is red.');
    const { api, model } = await startTeam(agent, {
      coder: inOrder(shell('echo Primed'), after(steered.opened, shell('true')), obeys),
    });
    const id = await api.start();
    await until('it is at work', () => model.of('coder').length === 2);
    await api.post(`/v1/runs/${id}/messages`, { text: 'Paint it green.', to: 'coder' });
    steered.open();
    expect((await api.ended(id)).answer).toContain('It is green.');
    // The same process heard it, and kept its own history.
    expect(model.of('coder').at(-1)?.body.messages).toContainEqual(
      expect.objectContaining({ role: 'tool', content: expect.stringContaining('Primed') }),
    );
  });

  test(`${preset} stops at the budget, and goes on from there after a resume`, async () => {
    const [STEPS, BUDGET_USD] = [8, 3];
    const price = { input: 100, cached_input: 100, output: 100 };
    const steps = Array.from({ length: STEPS }, (_, n) => shell(`echo ${n} >> count.txt`));
    const { api, model } = await startTeam(
      agent,
      { coder: inOrder(...steps, 'Counted.') },
      { budget: { max_cost_usd: BUDGET_USD }, models: modelsFor(agent, { price, max_output_tokens: 2000 }) },
    );
    const id = await api.start();
    const paused = await api.settled(id);
    expect(paused).toMatchObject({ status: 'paused', waiting_on: [{ kind: 'budget' }] });
    expect(paused.usage.cost_usd).toBeLessThanOrEqual(BUDGET_USD);
    const made = model.of('coder').length;
    expect(made).toBeGreaterThan(0);
    expect((await api.file(id, 'count.txt'))?.trim().split('\n')).toHaveLength(made);

    await api.post(`/v1/runs/${id}/resume`, { budget: { max_cost_usd: 100 } });
    expect((await api.ended(id)).answer).toContain('Counted.');
    expect(await api.file(id, 'count.txt')).toBe(steps.map((_, n) => `${n}\n`).join(''));
    expect(model.of('coder').map(({ step }) => step)).toEqual([...Array(STEPS + 1).keys()]);
  });

  test(`${preset} goes on after its runner is killed, and an approved command is not run again`, async () => {
    const once = shell('echo once >> effects.txt');
    const stack = await startTeam(
      agent,
      // The new process starts over, in spite of its briefing.
      { coder: inOrder(once, hang, once, create('rest.txt', 'Rest'), 'Done.') },
      { approvals: [{ tool: 'run_command' }] },
      { without: ['worker-runner'], env: { CONVOKE_LEASE: '2s' } },
    );
    const { api, model } = stack;
    const doomed = new Terminal({}, stack.env).run(['service', 'worker-runner']);
    const id = await api.start();
    await api.decide(await api.pending(id));
    await until('it calls its model again', () => model.of('coder').length === 2);
    doomed.kill('SIGKILL');
    await stack.add('worker-runner');

    expect(await api.ended(id)).toMatchObject({
      status: 'completed',
      answer: expect.stringContaining('Done.'),
    });
    expect([await api.file(id, 'effects.txt'), await api.file(id, 'rest.txt')]).toEqual(['once\n', 'Rest\n']);
    expect(await api.approvals(id)).toHaveLength(1);
    const [, , briefed, refused] = model.of('coder');
    expect(briefed).toMatchObject({ step: 0, task: expect.stringContaining('echo once >> effects.txt') });
    expect(refused?.news).toContain('you made this very call before');
  });

  test(`${preset} works as a git teammate, and its commit and its other changes are merged`, async () => {
    const repo = await tempRepository(PROJECT);
    const { api } = await startTeam(
      agent,
      {
        lead: [
          call('spawn_teammate', { name: 'mate', prompt: 'Mend things' }),
          [createTask('Fix sum', 'mate', { check: 'node test.mjs' }), wait],
          call('merge_all_teammate_work'),
          'Merged.',
        ],
        mate: inOrder(
          agent.read('sum.mjs'),
          agent.edit('sum.mjs', BUG, FIX),
          shell('git commit -qam "Add, not subtract"'),
          create('NOTES.md', 'It adds.'),
          'Fixed.',
        ),
      },
      { teammates: workerFor(agent), repository: { path: repo.folder } },
    );
    const { status, branch } = await api.finish();
    expect(status).toBe('completed');
    expect(await repo.git('diff', '--name-only', 'main', `${branch}`)).toBe('NOTES.md\nsum.mjs');
    expect(await repo.git('show', `${branch}:sum.mjs`)).toBe(FIX);
    expect(await repo.git('log', '--format=%s', `${branch}`)).toContain('Add, not subtract');
  });

  test(`${preset} has no shell without run_command and no web tool, and still edits`, async () => {
    const coder = { name: 'coder', ...workerFor(agent), allowed_tools: [] };
    const { api, model } = await startTeam(
      agent,
      { coder: inOrder(shell('touch ran'), create('made.txt', 'Made'), 'Done.') },
      { agents: [LEAD, coder] },
    );
    const run = await api.finish();
    expect(await api.paths(run.id)).toEqual(['made.txt']);
    const tools = model.of('coder')[0]?.body.tools?.map((tool) => tool.function.name);
    expect(tools?.join()).not.toMatch(/bash|shell|exec|command|web/i);
  });
}
