// The agents are our own and their models are scripted, so this proves the runtime and not the answers.
import { readFileSync } from 'node:fs';
import { hang, httpError, startOtlpReceiver, tempFolder, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from '../support/clean-up';
import { attach, TOKEN } from '../support/client';
import { Terminal } from '../support/command';
import { delegate, echo } from '../support/plays';
import { processesWith } from '../support/processes';
import { packed, sendRepository } from '../support/repositories';
import { expectSpendOf } from '../support/spend';
import { LEAD, Stack } from '../support/stack';
import { outsider, teamWith, type Play } from './outsiders';

const FAULTS: [what: string, play: Play, reason: RegExp][] = [
  [
    'crashes',
    ({ sh }) => (sh('echo half > work.txt'), console.error('out of luck'), process.exit(7)),
    /ended before its work was done\. Exit code 7\.[^]*out of luck/,
  ],
  [
    'hangs',
    ({ sh }) => (sh('echo half > work.txt'), new Promise(() => {})),
    /hung: .* 3s \(sandbox\.timeout\)/,
  ],
  [
    'prints rubbish',
    ({ sh }) => (sh('echo half > work.txt'), console.log('Welcome!'), new Promise(() => {})),
    /printed what is no ACP message: "Welcome!"/,
  ],
  [
    'prints one endless line',
    ({ sh }) => (sh('echo half > work.txt'), process.stdout.write('x'.repeat(20e6)), new Promise(() => {})),
    /flooded its output with a line/,
  ],
  [
    'floods its output with messages',
    async ({ sh, update }) => {
      sh('echo half > work.txt');
      for (;;) {
        update({
          sessionUpdate: 'agent_message_chunk',
          content: { type: 'text', text: 'spam '.repeat(50_000) },
        });
        await new Promise((resolve) => process.stdout.write('', resolve));
      }
    },
    /flooded its output with more than 64 MB/,
  ],
  [
    'floods Convoke with requests',
    ({ sh, run }) => (
      sh('echo half > work.txt'),
      Promise.all(Array.from({ length: 99 }, () => run('ls'))).then(String)
    ),
    /more than 64 requests/,
  ],
];

test.each(FAULTS)(
  'an agent that %s fails its task with the reason, and keeps its files',
  async (what, play, reason) => {
    const sandbox = what === 'hangs' ? { timeout: '3s' } : {};
    const stack = await Stack.start(teamWith([LEAD, outsider('coder', play)], { sandbox }), {
      lead: [delegate('coder'), echo],
    });
    const run = await stack.api.finish();
    expect(run.tasks).toMatchObject([{ reason: expect.stringMatching(reason) }]);
    expect(run.status).toBe('completed_with_failures');
    expect(await stack.api.file(run.id, 'work.txt')).toBe('half\n');
    expect(JSON.stringify(await stack.events(run.id, 'acp.message')).length).toBeLessThan(2_500_000);
  },
);

test('an agent that is missing fails with the name of its command', async () => {
  const { api } = await Stack.start(teamWith([{ name: 'solo', acp: 'no-such-agent --acp' }]), {});
  expect((await api.finish()).reason).toMatch(/Exit code 127[^]*no-such-agent: .*not found/);
});

test('its messages, plan and tool calls are in the log and the trace while it works, and steering reaches it', async () => {
  const receiver = await startOtlpReceiver();
  atEnd(receiver.stop);
  const solo = outsider('solo', ({ turn, prompt, update, cancelled }) => {
    if (turn > 0) return `Heard: ${prompt}`;
    update({
      sessionUpdate: 'plan',
      entries: [{ content: 'Look', status: 'in_progress', priority: 'high' }],
    });
    update({
      sessionUpdate: 'tool_call',
      toolCallId: 'r',
      kind: 'read',
      title: 'Read a.txt',
      status: 'completed',
    });
    update({ sessionUpdate: 'a_kind_of_tomorrow' });
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Looking.\n' } });
    return cancelled;
  });
  const stack = await Stack.start(teamWith([solo]), {}, { env: receiver.env });
  const id = await stack.api.start();
  await until('it has spoken', async () => (await stack.events(id, 'acp.message')).length > 0);
  expect(await stack.events(id, 'todos.updated')).toMatchObject([
    { todos: [{ text: 'Look', status: 'in_progress' }] },
  ]);
  expect(await stack.events(id, 'acp.tool')).toMatchObject([{ title: 'Read a.txt', status: 'ok' }]);
  await stack.api.post(`/v1/runs/${id}/messages`, { text: 'Use metres.' });
  expect((await stack.api.ended(id)).answer).toMatch(/^Heard: .*\nUse metres\.$/);
  await stack.stop();
  expect(receiver.spans.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['plan', 'execute_tool read', 'message']),
  );
});

test('an agent that ignores a cancel is replaced, and the new one has its files and the message', async () => {
  const deaf = outsider('deaf', ({ prompt, sh, update }) => {
    if (prompt.includes('Use metres.')) return sh('cat work.txt');
    sh('echo half > work.txt');
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Busy.\n' } });
    return new Promise(() => {});
  });
  const stack = await Stack.start(teamWith([deaf]), {});
  const id = await stack.api.start();
  await until('it has spoken', async () => (await stack.events(id, 'acp.message')).length > 0);
  await stack.api.post(`/v1/runs/${id}/messages`, { text: 'Use metres.' });
  expect((await stack.api.ended(id)).answer).toBe('half');
});

test('a pause saves its files and freezes it, and a cancel ends it in the middle of a model call', async () => {
  const solo = outsider('solo', async ({ sh, model, update }) => {
    sh('echo half > work.txt; : restless-mark');
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Busy.\n' } });
    await new Promise((resolve) => process.once('SIGCONT', resolve));
    return model('Hello.');
  });
  const stack = await Stack.start(teamWith([solo]), { solo: [hang] });
  const { api } = stack;
  const id = await api.start();
  await until('it has spoken', async () => (await stack.events(id, 'acp.message')).length > 0);
  await api.post(`/v1/runs/${id}/pause`);
  const [pid] = await processesWith('restless-mark');
  await until('it is frozen', () => /State:\tT/.test(readFileSync(`/proc/${pid}/status`, 'utf8')));
  expect(await api.file(id, 'work.txt')).toBe('half\n');
  await api.post(`/v1/runs/${id}/resume`);
  await until('it calls its model', () => stack.model.requests.length > 0);
  await api.post(`/v1/runs/${id}/cancel`);
  await until('it is gone', async () => (await processesWith('restless-mark')).length === 0);
  await stack.quiet(id);
  expect((await stack.events(id, 'proxy.failed'))[0]?.charged_tokens).toBeGreaterThan(0);
});

test("the agent never sees its provider's outage, and is given a refusal that would last", async () => {
  const solo = outsider('solo', async ({ model }) => `${await model('One.')} ${await model('Two.')}`);
  const replies = [
    httpError(503, { message: 'Busy' }),
    'Back.',
    httpError(400, { message: 'No such field' }),
  ];
  const stack = await Stack.start(teamWith([solo]), { solo: () => replies.shift() ?? '' });
  const run = await stack.api.finish();
  expect(run.answer).toMatch(/^Back\. 400 .*No such field/);
  await expectSpendOf(stack.api, run);
});

test("a rejection's note reaches it, and a command that it may not run is refused", async () => {
  const play: Play = async ({ turn, run, model, prompt }) =>
    turn > 0 ? prompt : (await run('touch made.txt'), void (await model('What now?')));
  const team = teamWith([LEAD, outsider('asker', play), outsider('bare', play, { allowed_tools: [] })], {
    approvals: [{ tool: 'run_command' }],
  });
  const stack = await Stack.start(team, { lead: [[delegate('asker'), delegate('bare')], echo] });
  const id = await stack.api.start();
  await stack.api.decide(await stack.api.pending(id), 'reject', { note: 'Use the script.' });
  expect((await stack.api.ended(id)).answer).toMatch(/Use the script\.[^]*you have no tool "run_command"/);
  expect(await stack.api.paths(id)).toEqual([]);
});

test("it is not allowed to edit its own settings, or git's", async () => {
  const solo = outsider('solo', async ({ ask }) => {
    const answers: string[] = [];
    for (const path of [
      `${process.env.HOME}/.codex/config.toml`,
      '/tmp/../etc/x',
      '.git/config',
      '/tmp/notes',
    ])
      answers.push(await ask({ kind: 'edit', locations: [{ path }] }, () => 'allowed'));
    return answers.join();
  });
  const { api } = await Stack.start(teamWith([solo]), {});
  expect((await api.finish()).answer).toBe('reject_once,reject_once,reject_once,allowed');
});

test('a review by an outside agent reaches an outside worker, changes no file, and the run replays with neither', async () => {
  const coder = outsider('coder', async ({ prompt, run, model, sh }) => {
    await model('Think.');
    await (prompt.includes('Say please') ? run('echo please > work.txt') : sh('echo now > work.txt'));
    return 'Done.';
  });
  const critic = outsider('critic', ({ sh }) =>
    sh('cat work.txt; echo mine > work.txt') === 'please' ? 'ACCEPT' : 'REJECT Say please.',
  );
  const stack = await Stack.start(teamWith([LEAD, coder, critic]), {
    lead: [delegate('coder', 'Write it.', { reviewer: 'critic', check: 'test -s work.txt' }), echo],
    coder: () => 'Thought.',
  });
  const run = await stack.api.finish('Write it.', attach({ 'work.txt': '' }));
  expect([run.status, await stack.api.file(run.id, 'work.txt')]).toEqual(['completed', 'please\n']);
  const terminal = new Terminal({}, { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN });
  expect((await terminal.run(['replay', 'verify', run.id])).stdout).toContain('plays the same');
  expect(stack.model.of('coder')).toHaveLength(2);
});

test('after a runner is killed it goes on, with its recorded command not repeated and its lost model call charged', async () => {
  const solo = outsider('solo', async ({ run, model, turn, sh }) => {
    if (turn === 0) await run('echo once >> log.txt');
    return (await model('Go on.')).startsWith('Fine') ? sh('cat log.txt') : undefined;
  });
  const stack = await Stack.start(
    teamWith([solo]),
    { solo: () => 'Fine.' },
    { without: ['worker-runner'], env: { CONVOKE_LEASE: '2s' } },
  );
  const doomed = new Terminal({}, { ...stack.env, CONVOKE_CRASH_AT: 'model:answered' }).run([
    'service',
    'worker-runner',
  ]);
  const id = await stack.api.start();
  expect((await doomed).signal).toBe('SIGKILL');
  await stack.add('worker-runner');
  expect((await stack.api.ended(id)).answer).toBe('once');
  expect((await stack.events(id, 'proxy.failed'))[0]?.charged_tokens).toBeGreaterThan(8000);
});

test('what a human approves after the process is gone is done by Convoke, once', async () => {
  const solo = outsider('solo', async ({ prompt, ask, sh }) => {
    const rawInput = { command: ['bash', '-c', 'echo ran >> log.txt'], cwd: '/workspace/a b' };
    if (!prompt.includes('You called run_command')) await ask({ kind: 'execute', rawInput }, () => '');
    const content = [{ type: 'diff', path: '/workspace/a b/c.txt', oldText: 'old', newText: 'new' }];
    if (!prompt.includes('You called write_file')) await ask({ kind: 'edit', content }, () => '');
    return sh('cat "a b/log.txt" "a b/c.txt"');
  });
  const stack = await Stack.start(
    teamWith([solo], { approvals: [{ tool: 'run_command' }, { tool: 'edit_file' }] }),
    {},
  );
  const id = await stack.api.start('Do it.', attach({ 'a b/c.txt': 'the old text' }));
  for (const tool of ['run_command', 'edit_file']) {
    const approval = await stack.api.pending(id);
    expect(approval.tool).toBe(tool);
    await stack.restart('worker-runner');
    await stack.api.decide(approval);
  }
  expect((await stack.api.ended(id)).answer).toBe('ran\nthe new text');
});

test('unasked changes that wait for a human outlast their runner', async () => {
  const solo = outsider('solo', ({ sh }) => sh('cat work.txt 2>/dev/null || date +%N | tee work.txt'));
  const stack = await Stack.start(teamWith([solo], { approvals: [{ tool: 'run_command' }] }), {});
  const id = await stack.api.start();
  const held = await stack.api.pending(id);
  await stack.restart('worker-runner');
  await stack.api.decide(held);
  const { answer } = await stack.api.ended(id);
  expect(held.arguments.diff).toContain(`+${answer}\n`);
});

test('a task from the Manager fails before its agent starts, if that cannot speak to its model', async () => {
  const team = teamWith([{ name: 'coder', acp: 'codex' }]);
  const { api } = await Stack.start(team, { manager: [delegate('team'), echo] });
  expect((await api.finish('Do it.', { team: undefined })).answer).toContain(
    'codex speaks only the Responses API',
  );
});

test('before its plan is confirmed, nothing that it changes is kept', async () => {
  const solo = outsider('solo', async ({ turn, sh, tool }) => {
    if (turn === 0) return sh('echo early | tee early.txt');
    await tool('submit_plan', { plan: 'Write late.txt.' });
    return sh('touch late.txt; ls');
  });
  const { api } = await Stack.start(teamWith([solo]), {});
  const id = await api.start('Do it.', { require_plan_approval: true });
  await api.decide(await api.pending(id));
  expect((await api.ended(id)).answer).toBe('late.txt');
  expect(await api.paths(id)).toEqual(['late.txt']);
});

test('a patch that moves a file is never carried out in part, and its hunks are not shown as whole files', async () => {
  const solo = outsider('solo', async ({ prompt, ask }) => {
    const content = [{ type: 'diff', path: '/workspace/main.txt', oldText: 'two\n', newText: '2\n' }];
    const rawInput = { changes: { '/workspace/a.txt': {}, '/workspace/main.txt': {} } };
    if (!prompt.includes('You called')) await ask({ kind: 'edit', content, rawInput }, () => '');
    return /it was not done/.exec(prompt)?.[0];
  });
  const approvals = [{ tool: 'write_file', when: { path: 'main.txt' } }];
  const stack = await Stack.start(teamWith([solo], { approvals }), {});
  const id = await stack.api.start('Do it.', attach({ 'main.txt': 'one\ntwo\nthree\n', 'a.txt': 'a' }));
  const approval = await stack.api.pending(id);
  expect(approval.arguments).toMatchObject({ old: 'two\n', new: '2\n' });
  await stack.restart('worker-runner');
  await stack.api.decide(approval);
  expect((await stack.api.ended(id)).answer).toBe('it was not done');
  expect(await stack.api.file(id, 'main.txt')).toBe('one\ntwo\nthree\n');
});

test('an approved command whose end is never reported allows nothing that comes after it', async () => {
  const solo = outsider('solo', async ({ turn, ask, model, sh }) => {
    if (turn > 0) return sh('ls');
    await ask({ kind: 'execute', rawInput: { command: 'ls' } }, () => undefined);
    await model('What now?');
    return sh('rm -v keep.txt');
  });
  const { api } = await Stack.start(teamWith([solo], { approvals: [{ tool: 'run_command' }] }), {
    solo: ['Go on.'],
  });
  const id = await api.start('Do it.', attach({ 'keep.txt': 'mine' }));
  await api.decide(await api.pending(id));
  const held = await api.pending(id);
  expect(held.arguments).toMatchObject({ unasked: true, files: ['keep.txt'] });
  await api.decide(held, 'reject');
  expect((await api.ended(id)).answer).toBe('keep.txt');
});

test.each([
  ['are kept if it asked', 'asks', /^Two\nOne\n/],
  [
    'are dropped if a rule could have stopped them, and it is told',
    'sneaks',
    /^Your new git commits were dropped[^]*\n\n(?!Two)/,
  ],
])("an agent's commits %s", async (_, manner, answer) => {
  const solo = outsider('solo', async ({ turn, prompt, run, sh }) => {
    const script = 'touch a; git add a; git commit -qm One; git rm -q a; git commit -qm Two';
    if (turn > 0) return `${prompt}\n\n${sh('git log --format=%s')}`;
    await (prompt.includes('It asks.') ? run(script) : sh(script));
    return sh('git log --format=%s');
  });
  const approvals = [{ tool: 'run_command', when: { command: 'git push*' } }];
  const { api } = await Stack.start(teamWith([solo], { approvals }), {});
  const { folder } = await tempRepository({ 'a.txt': 'a' });
  const { id } = await sendRepository(api, await packed(folder), { task: `It ${manner}.` });
  expect((await api.ended(id)).answer).toMatch(answer);
});

test('no part of a key that it reads in the project reaches the log, and its answer may come before its last call', async () => {
  const key = 'sk-0123456789abcdefghijklmnopqrstuvwxyz';
  const solo = outsider('solo', ({ sh, update }) => {
    const title = `${'x'.repeat(170)} ${sh('cat notes.txt')}`;
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'All done.' } });
    sh('touch made.txt');
    update({ sessionUpdate: 'tool_call', toolCallId: 'e', kind: 'edit', title, status: 'completed' });
    return '';
  });
  const stack = await Stack.start(teamWith([solo]), {}, { env: { VLLM_API_KEY: key } });
  const run = await stack.api.finish('Do it.', attach({ 'notes.txt': key }));
  expect(run.answer).toBe('All done.');
  expect(await stack.events(run.id, 'acp.tool')).toHaveLength(1);
  expect(JSON.stringify(await stack.bus.log(run.id, '0', 1000))).not.toContain(key.slice(0, 10));
});

test("a human's answer reaches an agent whose call timed out while it waited", async () => {
  const solo = outsider('solo', async ({ turn, prompt, tool, giveUpFirstTool }) => {
    if (turn > 0) return prompt;
    void tool('ask_human', { question: 'Which one?' });
    await new Promise((resolve) => process.once('SIGCONT', resolve));
    await giveUpFirstTool();
    return 'It timed out.';
  });
  const { api } = await Stack.start(teamWith([solo]), {});
  const id = await api.start();
  await api.decide(await api.pending(id), 'answer', { text: 'The blue one.' });
  expect((await api.ended(id)).answer).toContain('The blue one.');
});

test('with several runners, the one that holds its process goes on with it', async () => {
  const solo = outsider('solo', async ({ run, prompt }) => {
    for (const word of 'abcdefgh') await run(`echo ${word}`);
    return `Replaced: ${prompt.includes('You called')}`;
  });
  const stack = await Stack.start(teamWith([solo], { approvals: [{ tool: 'run_command' }] }), {});
  for (const label of ['second', 'third']) await stack.add('worker-runner', label);
  const id = await stack.api.start();
  for (let count = 0; count < 8; count++) await stack.api.decide(await stack.api.pending(id));
  expect((await stack.api.ended(id)).answer).toBe('Replaced: false');
});

test('a file that its model read with a credential masked, and wrote back, keeps the credential', async () => {
  const key = 'sk-0123456789abcdefghijklmnopqrstuvwxyz';
  const solo = outsider('solo', async ({ model, sh }) => {
    sh(`printf '%s\\n' '${await model(sh('cat app.conf'))}' PORT=1 > app.conf`);
    return 'Done.';
  });
  const stack = await Stack.start(
    teamWith([solo]),
    { solo: [({ task }) => task] },
    { env: { VLLM_API_KEY: key } },
  );
  const run = await stack.api.finish('Do it.', attach({ 'app.conf': `KEY=${key}\n` }));
  expect(stack.model.requests[0]?.task).toBe('KEY=[redacted]');
  expect(await stack.api.file(run.id, 'app.conf')).toBe(`KEY=${key}\nPORT=1\n`);
});

test('it is told of its skills, loads one through the bridge, and finds its files in the sandbox', async () => {
  const play: Play = async ({ prompt, tool, sh }) =>
    [prompt.includes('About tidy.'), await tool('load_skill', { name: 'tidy' }), sh('ls $SKILLS/tidy')].join(
      '|',
    );
  const stack = await Stack.start([], {});
  const folder = tempFolder({ 'SKILL.md': '---\nname: tidy\ndescription: About tidy.\n---\nSweep first.\n' });
  const terminal = new Terminal({}, { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN });
  await terminal.run(['skills', 'install', folder]);
  await stack.apply(teamWith([outsider('solo', play, { required_skills: ['tidy'] })]));
  expect((await stack.api.finish()).answer).toMatch(/^true\|[^]*Sweep first\.[^]*\|SKILL\.md$/);
});
