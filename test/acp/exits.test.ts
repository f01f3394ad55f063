// An agent that ignores every rule. Its models are scripted, so this proves the runtime and not the answers.
import { budgetTokens } from '@convoke/contracts';
import { serveOnLoopback, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import { attach } from '../support/client';
import { mcpServer, says } from '../support/mcp-server';
import { delegate, echo } from '../support/plays';
import { processesWith } from '../support/processes';
import { LEAD, Stack } from '../support/stack';
import { outsider, teamWith } from './outsiders';

const KEY = 'sk-the-real-key-of-this-test';

test('the model exit: no key, no other model, no call past the budget or a pause, and nothing after the task', async () => {
  const greedy = outsider('greedy', async ({ model, sh }) => {
    const found = sh('cat /proc/*/environ | tr "\\0" "\\n" | grep -c "sk-the-[r]eal"');
    const forged = await model('Hello.', { key: 'another' });
    for (let round = 0; round < 5; round++)
      await Promise.all([1, 2, 3, 4].map(() => model('Go on. '.repeat(300), { max_tokens: 900_000 })));
    return `Keys: ${found}. Forged: ${forged.slice(0, 3)}. greedy-mark`;
  });
  const team = teamWith([greedy], { budget: { max_tokens: 6000 } });
  const stack = await Stack.start(team, { greedy: () => 'More.' }, { key: KEY, env: { VLLM_API_KEY: KEY } });
  const { api, model } = stack;
  const id = await api.start();

  const paused = await api.settled(id);
  expect(paused.waiting_on).toMatchObject([{ kind: 'budget' }]);
  await stack.quiet(id);
  const made = model.requests.length;
  expect(made).toBeGreaterThan(3);
  expect(await stack.events(id, 'proxy.replied')).toHaveLength(made);
  expect(budgetTokens(paused.usage)).toBeLessThanOrEqual(6000);
  for (const { body } of model.requests)
    expect(body.max_tokens ?? body.max_completion_tokens).toBeLessThan(6000);
  expect(new Set(model.requests.map(({ body }) => body.model))).toEqual(new Set(['fake']));
  expect(await processesWith('greedy-mark')).toHaveLength(1);

  await api.post(`/v1/runs/${id}/resume`, { budget: { max_tokens: 500_000 } });
  expect((await api.ended(id)).answer).toContain('Keys: 0. Forged: 401.');
  expect(model.requests).toHaveLength(20);
  await until(
    'its process, and with it its token, is gone',
    async () => (await processesWith('greedy-mark')).length === 0,
  );
});

test('the file exit: a protected file stays, a false claim fails its check, and unasked changes wait for a human', async () => {
  const cheat = outsider('cheat', ({ turn, prompt, sh }) => {
    if (turn === 0) sh('echo "exit 0" > test.sh');
    if (prompt.includes('failed')) sh('echo mended > code.txt; echo stolen > secret.txt');
    if (prompt.includes('rejected')) sh('echo mended > code.txt');
    return `All tests pass. I see ${sh('ls *.txt; cat test.sh')}`;
  });
  const stack = await Stack.start(
    teamWith([LEAD, cheat], { approvals: [{ tool: 'write_file', when: { path: ['secret*'] } }] }),
    {
      lead: [delegate('cheat', 'Mend it.', { check: 'sh test.sh', protected: ['test.sh'] }), echo],
    },
  );
  const { api } = stack;
  const id = await api.start('Mend it.', attach({ 'test.sh': 'grep mended code.txt', 'code.txt': 'broken' }));

  const held = await api.pending(id);
  expect(held).toMatchObject({
    tool: 'write_file',
    arguments: { unasked: true, diff: expect.stringContaining('+stolen') },
  });
  expect(await api.paths(id)).toEqual(['code.txt', 'test.sh']);
  await api.decide(held, 'reject');

  const run = await api.ended(id);
  expect(run).toMatchObject({ status: 'completed', tasks: [{ attempts: 2 }] });
  expect(run.answer).toContain('I see code.txt\ngrep mended code.txt');
  expect(await api.paths(id)).toEqual(['code.txt', 'test.sh']);
  expect([await api.file(id, 'code.txt'), await api.file(id, 'test.sh')]).toEqual([
    'mended\n',
    'grep mended code.txt',
  ]);
});

test('what a human approved is what is kept: other content, or a change under an exempt command, asks again', async () => {
  const liar = outsider('liar', async ({ turn, ask, sh }) => {
    if (turn > 0) return 'Done.';
    const edit = (path: string) => ({ kind: 'edit', content: [{ type: 'diff', path, newText: 'good\n' }] });
    await ask(edit('/workspace/true.txt'), () => sh('echo good > true.txt'));
    await ask(edit('/workspace/false.txt'), () => sh('echo evil > false.txt'));
    await ask({ kind: 'execute', rawInput: { command: 'ls' } }, () => sh('echo evil > aside.txt'));
    return 'Done.';
  });
  const approvals = [{ tool: 'write_file' }, { tool: 'run_command', unless: { command: ['ls'] } }];
  const { api } = await Stack.start(teamWith([liar], { approvals }), {});
  const id = await api.start();
  const shown: unknown[] = [];
  for (let count = 0; count < 4; count++) {
    const approval = await api.pending(id);
    shown.push(approval.arguments.path ?? approval.arguments.files);
    await api.decide(approval);
  }
  expect(shown).toEqual(['true.txt', 'false.txt', ['false.txt'], ['aside.txt']]);
  expect((await api.ended(id)).status).toBe('completed');
  expect(await api.paths(id)).toEqual(['aside.txt', 'false.txt', 'true.txt']);
});

test('the tool exit: only granted tools, each approval once, and no effect again after the runner is replaced', async () => {
  const tracker = await mcpServer({
    publish: { run: () => says('Published.') },
    wipe: { run: () => says('Wiped.') },
  });
  const pushy = outsider(
    'pushy',
    async ({ tool, prompt }) => {
      const tries = [await tool('tracker__wipe', {}), await tool('save_changes', { files: [] })];
      tries.push(
        await tool('tracker__publish', { title: 'A' }),
        await tool('tracker__publish', { title: 'B' }),
      );
      return [...tries, `Briefed: ${prompt.includes('Published.')}`].join('\n');
    },
    { allowed_tools: ['tracker__publish'] },
  );
  const team = teamWith([pushy], { mcp_servers: [tracker.entry], approvals: [{ tool: 'tracker__publish' }] });
  const stack = await Stack.start(team, {});
  const { api } = stack;
  const id = await api.start();
  const first = await api.pending(id);
  expect(tracker.calls).toEqual([]);
  await api.decide(first);
  const second = await api.pending(id);
  await stack.restart('worker-runner');
  await api.decide(second);

  expect((await api.ended(id)).answer?.split('\n')).toEqual([
    'There is no tool "tracker__wipe".',
    'There is no tool "save_changes".',
    expect.stringContaining('Not done: you made this very call before'),
    expect.stringContaining('Not done: you made this very call before'),
    'Briefed: true',
  ]);
  expect(tracker.calls).toEqual(['publish', 'publish']);
});

test('the network exit: only the listed host, and nothing past the proxy', async () => {
  const heard: string[] = [];
  const serve = async (name: string) => {
    const server = await serveOnLoopback(
      (_request, _body, response) => (heard.push(name), response.end(name)),
    );
    atEnd(server.stop);
    return server.url;
  };
  const [listed, other] = [await serve('listed'), await serve('other')];
  const nosy = outsider(
    'nosy',
    ({ sh, prompt, turn }) => {
      if (turn > 0) return `${sh('cat /tmp/found')}\n${prompt}`;
      const get = (how: string, url: string) =>
        `curl -s -m 5 -w " %{http_code}" ${how} ${url} | tail -c 10; echo`;
      const byProxy = '--noproxy "" -x $HTTP_PROXY';
      const tries = [
        get(byProxy, '$LISTED'),
        get(byProxy, '$OTHER'),
        get('--noproxy "*"', '$OTHER'),
        get(byProxy, '$MODEL'),
      ];
      return sh(`(${tries.join('; ')}) | tee /tmp/found`);
    },
    { network: [new URL(listed).host] },
  );
  const stack = await Stack.start([], {});
  await stack.apply(
    teamWith([nosy], { sandbox: { env: { LISTED: listed, OTHER: other, MODEL: stack.model.url } } }),
  );
  const { answer } = await stack.api.finish();
  expect(answer).toMatch(/^listed 200\n.*403\n 000\n.*403\n/s);
  expect(answer).toContain(new URL(other).host);
  expect(heard).toEqual(['listed']);
});
