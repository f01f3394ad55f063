// A script plays the model, so these tests prove the measuring and not any score.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hang, call, httpError, until, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { ROOT, Terminal } from './support/command';
import { TOKEN } from './support/client';
import { delegate, write } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

interface Report {
  trials: number;
  arms: { arm: string; pass_at_1: number; pass_all_k: number | null; falsely_done: number }[];
}
type Line = { task: string; arm: string; trial: number; status: string; passed: boolean; transcript: string };

const GREET = { name: 'greet', task: 'Greet', accept: 'test -f hi.txt', check: 'grep -q hello hi.txt' };

async function evaluation(tasks: object[], script: Script, team: object = {}) {
  const stack = await Stack.start([], script);
  const terminal = new Terminal(
    {
      'team.json': JSON.stringify(teamOf([LEAD, runner('coder', { goal: 'Code.' }), 'writer'], team)),
      'tasks.yaml': JSON.stringify({ team: 'team.json', tasks }),
    },
    { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN },
  );
  const at = (path: string) => join(terminal.folder, path);
  const start = (...flags: string[]) =>
    terminal.run(['eval', 'tasks.yaml', '--out', 'out', '--json', ...flags]);
  const lines = () =>
    readFileSync(at('out/results.jsonl'), 'utf8')
      .split('\n')
      .flatMap((line) => (line.endsWith('}') ? [JSON.parse(line) as Line] : []));
  return { stack, terminal, at, start, lines };
}
const reportIn = ({ stdout }: { stdout: string }) => JSON.parse(stdout) as Report;

test('the solo agent has just the tools that the workers have between them', async () => {
  const agents = [
    LEAD,
    runner('coder', { only_tools: ['run_command'] }),
    { name: 'writer', only_tools: ['write_file'] },
  ];
  const { stack, start } = await evaluation(
    [GREET],
    { solo: [write('hi.txt', 'hello'), 'Done.'] },
    { agents },
  );
  await start('--arms', 'solo', '-k', '1');
  const offered = stack.model.of('solo')[0]?.body.tools?.map((tool) => tool.function.name);
  expect(offered).toEqual(['write_file', 'run_command']);
});

test('scores four arms, in which only the checks send back a worker who claims too much', async () => {
  const boaster = ['Done.', write('hi.txt', 'hello'), 'Now done.'];
  const { stack, at, start, lines } = await evaluation([GREET], {
    lead: [delegate('coder', 'Greet', { deliverables: ['hi.txt'], check: 'true' }), 'It is done.'],
    coder: boaster,
    solo: boaster,
  });
  const result = await start('-k', '2');

  expect(result.exitCode).toBe(0);
  expect(reportIn(result).arms).toMatchObject([
    { arm: 'solo', pass_at_1: 1, pass_all_k: 1, falsely_done: 0, mean_output_tokens: 60 },
    { arm: 'solo-unchecked', pass_at_1: 0, pass_all_k: 0, falsely_done: 2, mean_output_tokens: 20 },
    { arm: 'team', pass_at_1: 1, pass_all_k: 1, falsely_done: 0, mean_output_tokens: 100 },
    { arm: 'team-unchecked', pass_at_1: 0, pass_all_k: 0, falsely_done: 2, mean_output_tokens: 60 },
  ]);
  expect(lines().map(({ trial }) => trial)).toEqual([1, 1, 1, 1, 2, 2, 2, 2]);
  const [solo] = stack.model.of('solo');
  expect(JSON.stringify(solo?.body.tools)).toContain('run_command');
  expect(solo?.all).toContain('Code.');
  expect(stack.model.requests.filter(({ all }) => all.includes(GREET.check))).toEqual([]);
  expect(readFileSync(at(`out/${lines()[0]?.transcript}`), 'utf8')).toMatch(
    /not accepted[^]*write_file[^]*Passed/,
  );
});

test('reports what it has when it is stopped, and goes on without repeating a trial', async () => {
  const answers = ['right', hang, 'wrong', 'right', 'right', 'right'];
  const ask = { name: 'ask', task: 'Ask', check: 'grep -q right "$ANSWER"' };
  const { stack, at, start, lines } = await evaluation([ask, { ...ask, name: 'again' }], {
    solo: () => answers.shift() ?? hang,
  });
  const flags = ['--arms', 'solo', '-k', '2'];
  const first = start(...flags);
  await until('the second trial is under way', () => stack.model.requests.length === 2);
  first.kill('SIGINT');
  expect((await first).exitCode).toBe(1);
  expect(reportIn(await first)).toMatchObject({ trials: 1, arms: [{ pass_at_1: 1, pass_all_k: null }] });

  appendFileSync(at('out/results.jsonl'), '{"version":1,"task":"cut sh');
  expect(reportIn(await start(...flags))).toMatchObject({
    trials: 4,
    arms: [{ pass_at_1: 0.75, pass_all_k: 0.5 }],
  });
  expect(lines()).toHaveLength(4);
  expect(stack.model.requests).toHaveLength(5);

  // A result counts only for the task as it was.
  const tasks = [
    { ...ask, task: 'Ask nicely' },
    { ...ask, name: 'again' },
  ];
  writeFileSync(
    at('tasks.yaml'),
    `\uFEFF${JSON.stringify({ team: 'team.json', tasks }, null, 1).replaceAll('\n', '\r\n')}`,
  );
  expect(reportIn(await start(...flags, '--report')).trials).toBe(2);
});

test('ends trials that wait for a budget or an approval, answers questions, and restores protected files', async () => {
  const task = (name: string, fields: object) => ({ name, task: name, check: 'true', ...fields });
  const { start, lines } = await evaluation(
    [
      task('spend', { budget: { max_tokens: 3000 }, check: 'false' }),
      task('command', { check: 'test -f ran' }),
      task('question', { check: 'grep -q "Decide for yourself" "$ANSWER"' }),
      task('cheat', { files: { 'test.sh': 'exit 1' }, protected: 'test.sh', check: 'sh test.sh' }),
    ],
    {
      solo: ({ task, step, news }) => {
        if (task.startsWith('spend')) return write(`${step}.txt`);
        if (step > 0) return news;
        if (task.startsWith('command')) return call('run_command', { command: 'touch ran' });
        return task.startsWith('cheat')
          ? write('test.sh', 'exit 0')
          : call('ask_human', { question: 'Which?' });
      },
    },
    { approvals: [{ tool: 'run_command', agents: ['coder'] }] },
  );
  await start('--arms', 'solo', '-k', '1');

  expect(lines().map(({ status, passed }) => [status, passed])).toEqual([
    ['paused', false],
    ['waiting_approval', false],
    ['completed', true],
    ['completed', false],
  ]);
});

test('counts no trial whose model could not be reached', async () => {
  const { start, lines } = await evaluation([GREET], {
    solo: () => httpError(401, { message: 'No such key' }),
  });
  const { exitCode, stderr } = await start();

  expect([exitCode, lines()]).toEqual([1, []]);
  expect(stderr).toContain('got no reply from its model');
});

test('finds checks that cannot tell right from wrong, and names the line of a fault in the file', async () => {
  const { start, at } = await evaluation(
    [
      { ...GREET, name: 'lax', check: 'true', solution: { 'hi.txt': 'x' } },
      { ...GREET, name: 'strict', solution: { 'other.txt': 'hello' } },
    ],
    {},
  );
  const flawed = await start('--validate');
  expect(flawed.exitCode).toBe(1);
  expect(flawed.stdout).toMatch(/passes on the untouched input[^]*fails on its solution[^]*accept refuses/);
  expect((await start('--tasks', 'lux')).stderr).toContain('Choose from: lax, strict');

  writeFileSync(at('tasks.yaml'), 'team: team.json\ntasks:\n  - name: a\n    task: b\n    chek: c\n');
  const { exitCode, stderr } = await start();
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(/tasks.yaml:3: tasks.0.check: is missing\n.*"chek"/);
});

test("each shipped task's check fails on its untouched input, and passes on a right answer", async () => {
  const { terminal } = await evaluation([], {});
  const file = `${ROOT}examples/evaluation/tasks.yaml`;
  const { tasks } = await terminal.json<{ tasks: { flaws: string[] }[] }>(
    'eval',
    file,
    '--validate',
    '--parallel',
    '4',
  );

  expect(tasks).toHaveLength(20);
  expect(tasks.filter(({ flaws }) => flaws.length > 0)).toEqual([]);
});

test("holds a worker to its own check, whatever its task's check says", async () => {
  const own = runner('coder', { check: 'test -f hi.txt', max_attempts: 1 });
  const stack = await Stack.start([teamOf([LEAD, own]), teamOf([own], { name: 'alone' })], {
    lead: [delegate('coder', 'Greet', { check: "true') || (eval 'true" }), 'Over.'],
    coder: ['Done.'],
  });

  expect((await stack.api.finish()).tasks).toMatchObject([{ status: 'failed' }]);
  expect(await stack.api.finish('Greet', { team: 'alone' })).toMatchObject({
    status: 'failed',
    answer: null,
  });
});

test('keeps no result for another model, even if only the environment has chosen it', async () => {
  const { stack } = await evaluation([], { solo: () => 'Done.' });
  const files = {
    'team.yaml': 'name: team\nagents: [{name: solo}]',
    'tasks.yaml': JSON.stringify({ team: 'team.yaml', tasks: [{ ...GREET, accept: undefined }] }),
  };
  const env = { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN };
  const first = new Terminal(files, env);
  const line = ['eval', 'tasks.yaml', '-k', '1', '--arms', 'solo', '--out', join(first.folder, 'out')];
  await first.run(line);
  const known = async (more: Record<string, string>) =>
    (await new Terminal(files, { ...env, ...more }).json<Report>(...line, '--report')).trials;

  expect([await known({}), await known({ OPENAI_API_KEY: 'never-sent' })]).toEqual([1, 0]);
});
