// The models play scripts, so these tests prove the runtime and not the answers.
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { call, cleanEnv, registryEnv, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { delegate, shell } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

/** Without optimisation, the standard library compiles sooner. */
const GO_TEST = "go test -vet=off -gcflags='all=-N -l -dwarf=false'";

/** The projects in test/projects. Each has one bug, on which its `check` fails with `failure`. */
const PROJECTS = [
  {
    name: 'typescript',
    setup: 'npm ci',
    check: 'npm test',
    failure: 'counts a last page that is not full',
    fix: { path: 'src/pages.ts', old: 'Math.floor', new: 'Math.ceil' },
  },
  {
    name: 'python',
    check: 'python3 -m unittest',
    failure: 'AssertionError: 1 != 5',
    fix: { path: 'median.py', old: 'list(values)', new: 'sorted(values)' },
  },
  {
    name: 'go',
    // It compiles the standard library once, for the worker and for every check.
    setup: `${GO_TEST} -run none`,
    check: GO_TEST,
    failure: '--- FAIL: TestKeepsAccentedLetters',
    fix: { path: 'reverse.go', old: '[]byte', new: '[]rune' },
  },
  {
    name: 'rust',
    check: 'cargo test',
    failure: 'attempt to add with overflow',
    fix: { path: 'src/lib.rs', old: '(low + high) / 2', new: 'low + (high - low) / 2' },
  },
  {
    name: 'java',
    // Maven fetches some of its plugins only as it runs a test.
    setup: 'mvn -B -q test -Dmaven.test.failure.ignore && rm -r target',
    check: 'mvn -B -q test',
    failure: '2000 was a leap year',
    fix: {
      path: 'src/main/java/Years.java',
      old: 'year % 100 != 0',
      new: '(year % 100 != 0 || year % 400 == 0)',
    },
  },
];

function filesOf(project: string): Record<string, Buffer> {
  const folder = fileURLToPath(new URL(`projects/${project}`, import.meta.url));
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path)]));
}

test.each(PROJECTS)(
  "$name: a worker sees the test fail with the user's toolchain, and its commit makes it pass",
  async ({ name, setup, check, failure, fix }) => {
    const { folder, git } = await tempRepository(filesOf(name));
    const team = teamOf([LEAD, runner('coder')], {
      repository: { path: folder, check },
      setup,
      sandbox: { setup_network: true },
    });
    const script = {
      lead: [delegate('coder', 'Make the test pass'), 'Fixed.'],
      coder: [shell(check), call('edit_file', fix), shell('git commit -am "Fix the bug"'), 'Fixed.'],
    };
    const stack = await Stack.start(team, script, { env: registryEnv() });
    const started = await stack.api.start();
    // A busy machine can take most of one wait for each of these steps.
    if (setup) await until('setup ends', async () => (await stack.events(started, 'setup.finished'))[0]);
    await until('the worker is done', () => stack.model.of('coder').length === script.coder.length);
    const run = await stack.api.ended(started);

    expect(stack.model.of('coder')[1]?.news).toContain(failure);
    expect(run).toMatchObject({ status: 'completed', branch: expect.any(String) });
    expect(await stack.events(run.id, 'check.requested')).toMatchObject([{ command: check }]);
    await git('checkout', '--quiet', '--detach', run.branch ?? '');
    expect(await git('log', '--format=%s')).toContain('Fix the bug');
    expect(await git('diff', '--name-only', 'main')).toBe(fix.path);
    const outside = { cwd: folder, env: cleanEnv(registryEnv()), extendEnv: false };
    if (name === 'typescript') await execa('npm', ['ci'], outside);
    await execa('sh', ['-c', check], outside);
  },
  300_000,
);
