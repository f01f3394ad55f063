// What real models do and simple scripts do not.
import { call, until, type Asked, type Reply } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { processesWith } from '../support/processes';
import { LEAD } from '../support/stack';
import { inOrder, modelsFor, workerFor, type RealAgent } from './real-agents';
import { startTeam } from './team';

export function takesHardCases(agent: RealAgent): void {
  const { preset, shell, create, bridge } = agent;

  test(`${preset} makes several calls in one reply, and each is decided by itself`, async () => {
    const { api, model } = await startTeam(
      agent,
      {
        coder: inOrder(
          [shell('touch a'), create('b', 'B'), bridge('ask_human', { question: 'Well?' }), shell('touch c')],
          [shell('touch no'), shell('touch never')],
          'Done.',
        ),
      },
      { approvals: [{ tool: 'run_command' }, { tool: 'write_file' }] },
    );
    const id = await api.start();
    while ((await api.settled(id)).status !== 'completed') {
      for (const approval of await api.approvals(id, 'pending')) {
        expect(approval.tool).not.toBe('save_changes');
        if (approval.kind === 'question') await api.decide(approval, 'answer', { text: 'Quite well.' });
        else
          await api.decide(
            approval,
            /touch n/.test(JSON.stringify(approval.arguments)) ? 'reject' : 'approve',
          );
      }
    }
    expect((await api.paths(id)).sort()).toEqual(['a', 'b', 'c']);
    expect(model.of('coder')[1]?.news).toContain('Quite well.');
  });

  test(`${preset} runs a command in the folder that its approval names`, async () => {
    const { name } = shell('');
    // Claude's shell takes no folder.
    const there =
      preset === 'claude' ? [] : [call(name, { command: 'touch there', workdir: '/workspace/sub' })];
    const { api } = await startTeam(
      agent,
      { coder: inOrder(shell('mkdir sub && cd sub'), shell('touch here'), ...there, 'Done.') },
      { approvals: [{ tool: 'run_command' }] },
    );
    const id = await api.start();
    const folders: unknown[] = [];
    for (let n = 0; n < 2 + there.length; n++)
      folders.push((await api.decide(await api.pending(id))).arguments.cwd);
    await api.ended(id);
    expect(folders).toEqual([undefined, undefined, ...there.map(() => 'sub')]);
    expect((await api.paths(id)).sort()).toEqual(['here', ...there.map(() => 'sub/there')]);
  });

  test(`${preset}'s reasoning goes back to the model that did it`, async () => {
    const { api, model } = await startTeam(agent, {
      coder: inOrder({ thought: 'First I look.', text: 'Looking.', calls: [shell('ls')] }, 'Done.'),
    });
    expect((await api.finish()).status).toBe('completed');
    expect(model.of('coder')[1]?.thoughts).toEqual(['First I look.']);
  });

  test(`${preset} knows its model's window, and summarizes before it is full`, async () => {
    const [WINDOW, STEPS] = [100_000, 50];
    let [steps, summaries] = [0, 0];
    const works = ({ news }: Asked): Reply => {
      if (/(create|provide|write) [^.]*summary/i.test(news) && steps > 0 && !news.includes('I counted.'))
        return (summaries++, 'I counted.');
      return ++steps < STEPS ? shell(`printf '%09000d' ${steps}`) : 'Done.';
    };
    const stack = await startTeam(
      agent,
      // A summary takes the place of the briefing, and of the name in it.
      { coder: works, '': works },
      {
        agents: [LEAD, { name: 'coder', ...workerFor(agent) }],
        models: modelsFor(agent, { context_window: WINDOW, max_output_tokens: 8000 }),
        budget: { max_tokens: 20_000_000 },
      },
      { contextWindow: WINDOW },
    );
    const run = await stack.api.finish();
    expect(run).toMatchObject({ status: 'completed', answer: expect.stringContaining('Done.') });
    expect(summaries).toBeGreaterThan(0);
    expect(await stack.events(run.id, 'proxy.failed')).toEqual([]);
  });

  test(`${preset} asks for no host, and reaches its model beside a list of hosts`, async () => {
    const coder = { name: 'coder', ...workerFor(agent), network: ['packages.invalid'] };
    const stack = await startTeam(
      agent,
      {
        coder: inOrder(
          agent.search('x'),
          create('a', 'A'),
          shell('curl -s http://unlisted.invalid'),
          'Done.',
        ),
      },
      { agents: [LEAD, coder] },
    );
    const run = await stack.api.finish();
    expect(run.status).toBe('completed');
    expect(await stack.events(run.id, 'run.notice')).toMatchObject([
      { text: expect.stringContaining('unlisted.invalid') },
    ]);
  });

  test(`${preset} and its command end when the run is cancelled`, async () => {
    const command = `sleep 5${process.pid}`;
    const { api } = await startTeam(agent, { coder: inOrder(shell(command)) });
    const id = await api.start();
    await until('it runs', async () => (await processesWith(command)).length > 0);
    await api.post(`/v1/runs/${id}/cancel`);
    await until('it has ended', async () => (await processesWith(command)).length === 0);
    expect((await api.ended(id)).status).toBe('cancelled');
  });

  test(`${preset} plays the mock provider's script, with its own tools and Convoke's`, async () => {
    const steps = [shell('touch made'), bridge('ask_human', { question: 'Well?' })].map((each) => ({
      calls: [{ tool: each.name, arguments: JSON.parse(each.arguments) as object }],
    }));
    const { api } = await startTeam(
      agent,
      {},
      {
        agents: [LEAD, { name: 'coder', ...workerFor(agent), model: 'mock/scripted' }],
        models: { providers: { mock: { kind: 'mock', script: { coder: [...steps, { say: 'Made it.' }] } } } },
      },
    );
    const id = await api.start();
    expect((await api.settled(id)).waiting_on).toMatchObject([{ kind: 'question' }]);
    await api.decide(await api.pending(id), 'answer', { text: 'Yes.' });
    expect((await api.ended(id)).answer).toMatch(/: Made it\.|\nMade it\./);
    expect(await api.paths(id)).toEqual(['made']);
  });
}
