// The examples' scripts stand in for a model, so these tests prove the runtime and not the answers.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Approval, MemoryEntry, RunView } from '@convoke/contracts';
import { cleanEnv, tempFolder, until } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';

type Task = RunView['tasks'][number];
type Contents = Record<string, string>;

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const WAITING = 3;
const MAX_STOPS = 20;
const STAGED_TIMEOUT_MS = 300_000;

const clean = { env: cleanEnv(), extendEnv: false, reject: false, stdin: 'ignore' } as const;
const env = cleanEnv({ CONVOKE_HOME: tempFolder() });
const convoke = (...args: string[]) =>
  execa(process.execPath, ['dist/convoke.js', ...args], { ...clean, cwd: ROOT, env });
const npmTest = (cwd: string) => execa('npm', ['test'], { ...clean, cwd });

let server: ReturnType<typeof convoke>;

beforeAll(async () => {
  let said = '';
  server = convoke('serve', '--listen', ':0');
  server.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
  await until('the server is ready', () => {
    if (server.exitCode !== null) throw new Error(`The server ended:\n${said}`);
    return said.includes('Convoke is ready at');
  });
});

afterAll(async () => {
  server.kill();
  await server;
});

async function json<T>(...args: string[]): Promise<T> {
  const result = await convoke(...args, '--json');
  if (result.exitCode !== 0) throw new Error(result.message);
  return JSON.parse(result.stdout) as T;
}

function contentsOf(folder: string): Contents {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return Object.fromEntries(
    paths
      .filter((path) => statSync(join(folder, path)).isFile())
      .map((path) => [path, readFileSync(join(folder, path), 'utf8')]),
  );
}

const withoutTasks = (files: Contents) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !path.startsWith('tasks/')));

/** Runs an example by its command in the README, and approves whatever it stops for. */
async function play(example: string) {
  const readme = readFileSync(join(ROOT, 'examples/README.md'), 'utf8');
  const command = new RegExp(`npx convoke (run --team examples/${example}/.* --files (\\S+)) --out`);
  const [, args = '', folder = ''] = command.exec(readme) ?? [];
  const inputs = contentsOf(join(ROOT, folder));
  const stops: { approval: Approval; run: RunView; files: Contents }[] = [];

  for (let next = args.split(' '); stops.length < MAX_STOPS;) {
    const out = tempFolder();
    const result = await convoke(...next, '--out', out, '--notes', '--json');
    if (result.exitCode !== 0 && result.exitCode !== WAITING) throw new Error(result.message);
    const run = JSON.parse(result.stdout) as RunView;
    if (result.exitCode === 0) {
      const files = contentsOf(out);
      expect(run).toMatchObject({ status: 'completed', scripted: true });
      // An agent that runs past the end of its script improvises, under this label.
      expect([run.answer, ...Object.values(files)].join('\n')).not.toContain('[scripted]');
      return { run, out, inputs, files, stops };
    }
    expect(run.status).toBe('waiting_approval');
    await convoke('runs', 'files', run.id, '--out', out, '--notes');
    const files = contentsOf(out);
    const approvals = await json<Approval[]>('approvals', 'approve', run.id, '--all');
    expect(approvals).toHaveLength(1);
    stops.push(...approvals.map((approval) => ({ approval, run, files })));
    next = ['resume', run.id];
  }
  throw new Error(`${example} still waits after ${MAX_STOPS} approvals`);
}

const assignees = (run?: RunView) => run?.tasks.map(({ assigned_to }) => assigned_to);
const evidenceOf = (task?: Task) =>
  task?.evidence.map(({ kind, passed }) => `${kind} ${passed ? 'passed' : 'failed'}`);
const began = (task?: Task) => Date.parse(task?.acknowledged_at ?? '');
const ended = (task?: Task) => Date.parse(task?.ended_at ?? '');

function expectAfter(task: Task | undefined, ...earlier: (Task | undefined)[]): void {
  expect(began(task)).toBeGreaterThanOrEqual(Math.max(...earlier.map(ended)));
}

test('the software team makes failing tests pass, in the order of its dependencies and with evidence', async () => {
  const before = await npmTest(join(ROOT, 'examples/software/project'));
  expect(before.exitCode).toBe(1);
  expect(before.stdout).toMatch(/(not ok.*|✖) the profile is closed/);
  expect(before.stdout).toMatch(/(not ok.*|✖) the form says when the password is wrong/);

  const { run, out, inputs, files, stops } = await play('software');

  expect(await npmTest(out)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('pass 12') });
  expect(
    Object.keys(inputs)
      .filter((path) => files[path] !== inputs[path])
      .sort(),
  ).toEqual(['backend/app.js', 'frontend/login.js']);
  expect(stops).toEqual([]);

  expect(assignees(run)).toEqual([
    'backend',
    'frontend',
    'tester',
    'backend',
    'frontend',
    'tester',
    'tester',
    'reviewer',
  ]);
  const [contract, forForm, forTesting, backend, frontend, acceptance, integration] = run.tasks;
  const order = [[contract], [forForm, forTesting], [backend, frontend, acceptance], [integration]];
  for (const [index, tasks] of order.entries()) {
    const earlier = order[index - 1] ?? [];
    for (const task of tasks) {
      expect(task?.dependencies).toEqual(earlier.map((each) => each?.id));
      expectAfter(task, ...earlier);
    }
  }
  expect(Math.max(began(backend), began(frontend))).toBeLessThan(Math.min(ended(backend), ended(frontend)));

  const results = run.tasks.map(({ result_path }) => files[result_path ?? '']);
  expect(new Set(results.filter(Boolean)).size).toBe(run.tasks.length);
  expect(evidenceOf(backend)).toEqual(['check passed']);
  expect(evidenceOf(frontend)).toEqual(['check passed']);
  expect(evidenceOf(integration)).toEqual(['deliverables passed', 'check passed', 'review passed']);
  expect(integration?.evidence[1]?.detail).toContain('pass 12');
});

test('the incident team analyses in parallel, then verifies, and changes none of its inputs', async () => {
  const { run, inputs, files } = await play('incident');

  expect(assignees(run)).toEqual(['log-analyst', 'config-analyst', 'change-analyst', 'verifier']);
  const analyses = run.tasks.slice(0, 3);
  // A scripted analysis takes milliseconds, so one may end before another is acknowledged.
  const handedOut = analyses.map(({ created_at }) => Date.parse(created_at));
  expect(Math.max(...handedOut)).toBeLessThan(Math.min(...analyses.map(ended)));
  expectAfter(run.tasks[3], ...analyses);
  expect(withoutTasks(files)).toEqual(inputs);
  for (const heading of [
    'Timeline',
    'Root-cause candidates',
    'Response order',
    'Rollback conditions',
    'Operations awaiting approval',
  ])
    expect(run.answer).toContain(`## ${heading}`);
});

test('the research team delegates and writes nothing until its plan and sources are confirmed', async () => {
  const { run, inputs, files, stops } = await play('research');

  expect(stops).toMatchObject([
    {
      approval: { kind: 'plan', arguments: { plan: expect.stringContaining('Sources in scope') } },
      run: { tasks: [] },
    },
  ]);
  expect(stops[0]?.files).toEqual(inputs);
  expect(assignees(run)).toEqual(['researcher', 'fact-checker', 'editor', 'fact-checker']);
  expect(evidenceOf(run.tasks[2])).toEqual(['deliverables passed', 'review passed']);
  expect(files['report.md']).toContain('(S1, 2026-02-10)');
});

test(
  'the content team drafts only after the outline is confirmed, and answers only with approval',
  async () => {
    const { run, inputs, files, stops } = await play('content');

    expect(stops.map(({ approval }) => approval.kind)).toEqual(['plan', 'gate', 'plan', 'gate', 'message']);
    const [first, outline, , , answer] = stops;
    expect(first?.run.tasks).toEqual([]);
    expect(first?.files).toEqual(inputs);
    expect(assignees(outline?.run)).toEqual(['planner']);
    expect(withoutTasks(outline?.files ?? {})).toEqual({ ...inputs, 'outline.md': files['outline.md'] });
    expect(answer?.run.answer).toBeNull();
    expect(answer?.approval.arguments.text).toBe(run.answer);

    expect(assignees(run)).toEqual(['planner', 'writer', 'localiser', 'fact-reviewer']);
    const factsIn = (path: string) => files[path]?.match(/`[^`]+`|https:[^)]+|\d+([.-]\d+)*/g);
    expect(factsIn('article.zh.md')).toContain('`tidewatch update --to 2.4.0`');
    expect(factsIn('article.en.md')).toEqual(factsIn('article.zh.md'));
  },
  STAGED_TIMEOUT_MS,
);

test(
  'the long-running team passes five confirmed stages, releases only with approval and remembers the run',
  async () => {
    const { run, inputs, files, stops } = await play('long-running');

    expect(
      stops.map(({ approval: { kind, arguments: args }, run: { tasks } }) => [
        kind,
        args.stage ?? args.command,
        tasks.length,
      ]),
    ).toEqual([
      ['plan', 'requirements', 0],
      ['gate', 'requirements', 1],
      ['plan', 'design', 1],
      ['gate', 'design', 3],
      ['plan', 'implementation', 3],
      ['gate', 'implementation', 5],
      ['plan', 'integration testing', 5],
      ['gate', 'integration testing', 6],
      ['plan', 'release preparation', 6],
      ['tool', 'node release.mjs', 7],
      ['gate', 'release preparation', 7],
    ]);
    expect(stops[0]?.files).toEqual(inputs);
    expect(evidenceOf(run.tasks[5])).toEqual(['check passed']);
    const release = stops.find(({ approval }) => approval.kind === 'tool');
    expect(release?.files['docs/release.md']).toBeDefined();
    expect(release?.files['public/index.html']).toBeUndefined();
    expect(files['public/index.html']).toContain('Payments');

    const memory = await json<MemoryEntry[]>('memory', 'show', '--team', 'examples/long-running/team.yaml');
    expect(memory).toMatchObject([{ run_id: run.id, status: 'completed' }]);
  },
  STAGED_TIMEOUT_MS,
);

test(
  'in the mixed team, opencode mends the project and Codex reviews it, with one command for a human to approve',
  async () => {
    expect((await npmTest(join(ROOT, 'examples/mixed/project'))).exitCode).toBe(1);
    const { run, out, stops } = await play('mixed');
    expect((await npmTest(out)).exitCode).toBe(0);
    expect(evidenceOf(run.tasks[0])).toEqual(['check passed', 'review passed']);
    expect(stops.map(({ approval }) => approval)).toMatchObject([
      { agent: 'reviewer', arguments: { command: expect.stringContaining('node -e') } },
    ]);
  },
  STAGED_TIMEOUT_MS,
);
