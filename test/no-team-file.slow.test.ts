// The models play scripts, so this proves the runtime and not the answers.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { call, until, type Asked, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { TOKEN } from './support/client';
import { Terminal } from './support/command';
import { delegate, shell, write } from './support/plays';
import { LEAD, runner, Stack, teamOf } from './support/stack';

async function terminalWith(script: Script, files: Record<string, string>) {
  const stack = await Stack.start([], script);
  const terminal = new Terminal(files, { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN });
  const at = (path: string) => join(terminal.folder, path);
  const git = async (...args: string[]) =>
    (
      await execa('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
        cwd: terminal.folder,
      })
    ).stdout;
  return { stack, terminal, at, git, textOf: (path: string) => readFileSync(at(path), 'utf8') };
}

/** A lead that hands the human's latest request, which is a command, to one member. */
const passingOnTo =
  (member: string) =>
  ({ all, news }: Asked) =>
    /^task-/.test(news) || !news.includes('Do: ')
      ? 'Finished.'
      : delegate(member, /Do: .*/.exec(news)?.[0] ?? all);
const obeying = [({ all }: Asked) => shell([...all.matchAll(/Do: (.*)/g)].at(-1)?.[1] ?? ''), 'Ran it.'];

test("in a repository, init proposes the project's commands, and run and chat work with no team file", async () => {
  const { stack, terminal, at, git, textOf } = await terminalWith(
    { lead: passingOnTo('coder'), coder: obeying },
    { Makefile: 'test:\n\ttest -f fixed\n' },
  );
  await git('init', '-q');
  await git('add', '.');
  await git('commit', '-qm', 'Start');
  writeFileSync(at('package.json'), '{"scripts": {"test": "jest"}, "dependencies": {"jest": "30"}}');
  // A public address, which takes no look-up. Nothing connects to it.
  writeFileSync(at('.npmrc'), 'registry=https://8.8.8.8/npm');

  const init = await terminal.run(['init', '--dir', 'teams']);
  expect(init.stderr).toContain(
    'From package.json: setup `npm install --no-package-lock`; check `CI=true npm test`.',
  );
  expect(init.stdout).toContain('--repo . ');
  expect(textOf('teams/team.yaml')).toMatch(
    /setup_network:\s+\[?(- )?8\.8\.8\.8:443\]?\n[^]*setup: npm .*\nrepository:\n +check: CI=true npm test/,
  );
  expect(textOf('teams/team.yaml').match(/name: \w+(?=\n(?: {4}.*\n)* +network: ask)/g)).toEqual([
    'name: coder',
  ]);
  rmSync(at('.npmrc'));
  const dry = (...flags: string[]) =>
    terminal.run(['auto', '--task', 'Draft a blog post', '--dry-run', ...flags]);
  expect((await dry('--repo', '.', '--uncommitted', '--check', '')).stdout).toMatch(
    /coder[^]*setup: npm [^\n]*$/,
  );
  expect((await dry('--ref', 'main')).stderr).toContain('--ref needs a repository');
  expect((await dry('--repo', '.', '--ref', 'main', '--uncommitted')).stderr).toContain('only one');

  const work = ['--repo', '.', '--setup', 'echo installed', '--conversation', 'fix'];
  const waiting = await terminal.run(['run', ...work, '--task', 'Do: touch fixed']);
  expect([waiting.exitCode, stack.model.requests.length]).toEqual([3, 0]);
  expect(waiting.stderr).toMatch(
    /built-in software team[^]*From Makefile: check `make test`[^]*--check CMD[^]*│ echo installed/,
  );
  expect(waiting.stderr).not.toContain('request-changes');
  const id = /run-\w+/.exec(waiting.stderr)?.[0] ?? '';
  expect((await terminal.run(['resume', id, '--allow-setup-network'])).exitCode).toBe(0);
  expect(await git('ls-tree', '--name-only', `convoke/${id}`)).toBe('Makefile\nfixed');

  expect((await dry('--conversation', 'fix')).stdout).toContain('check: make test');
  const chat = await terminal.run(['chat', '--conversation', 'fix'], { input: 'Do: touch more\n' });
  const next = /Branch (\S+) is in/.exec(chat.stderr)?.[1] ?? chat.stderr;
  expect(await git('ls-tree', '--name-only', next)).toBe('Makefile\nfixed\nmore');

  await stack.apply(teamOf(['solo']));
  const toManager = await terminal.run(['run', '--repo', '.', '--check', 'true', '--task', 'Work']);
  expect([toManager.exitCode, toManager.stderr]).toEqual([
    2,
    expect.stringMatching(/Asking the Manager[^]*cannot change/),
  ]);
}, 120_000);

test("a follow-up keeps --check, and the repository's check of a team file holds for a folder", async () => {
  const { terminal, git } = await terminalWith(
    { lead: passingOnTo('coder'), coder: obeying },
    {
      'in/a.txt': '',
      'other.json': JSON.stringify(teamOf([LEAD, runner('coder')], { repository: { check: 'false' } })),
    },
  );
  await git('init', '-q');
  await git('add', '.');
  await git('commit', '-qm', 'Start');
  const work = ['run', '--repo', '.', '--conversation', 'fix', '--task'];
  expect((await terminal.run([...work, 'Do: touch good', '--check', 'test ! -f bad'])).exitCode).toBe(0);
  expect((await terminal.run([...work, 'Do: touch bad'])).exitCode).toBe(1);

  const withFile = ['run', '--team', 'other.json', '--task', 'Do: true'];
  expect((await terminal.run([...withFile, '--files', 'in'])).stderr).toContain('The check `false` failed');
  expect((await terminal.run(withFile)).stderr).toContain('Add --repo DIR');
});

test("a chat on a folder goes on from its own work, and --out follows it but for the user's changes", async () => {
  const { terminal, at, textOf } = await terminalWith(
    { lead: passingOnTo('helper'), helper: obeying },
    { 'in/notes.txt': 'first\n', 'in/tasks/mine.txt': 'Mine' },
  );
  const chat = (...lines: string[]) =>
    terminal.run(['chat', '--files', 'in', '--out', 'out', '--conversation', 'talk'], {
      input: lines.map((line) => `Do: ${line}\n`).join(''),
    });
  const first = await chat('echo second >> notes.txt; touch a b c', 'echo third >> notes.txt; rm c');
  expect([first.exitCode, textOf('out/notes.txt')]).toEqual([0, 'first\nsecond\nthird\n']);
  expect(readdirSync(at('out'), { recursive: true }).sort()).toEqual([
    'a',
    'b',
    'notes.txt',
    'tasks',
    'tasks/mine.txt',
  ]);

  for (const path of ['out/a', 'out/b']) writeFileSync(at(path), 'Edited');
  const second = await chat('echo fourth >> notes.txt; echo theirs > b');
  expect([second.exitCode, second.stderr]).toEqual([
    2,
    expect.stringMatching(/not sent again[^]*since they differ: b\. /),
  ]);
  expect(['notes.txt', 'a', 'b'].map((path) => textOf(`out/${path}`))).toEqual([
    'first\nsecond\nthird\nfourth\n',
    'Edited',
    'Edited',
  ]);
}, 120_000);

test("a failed task is told whole, and --out names what it leaves in tasks' folders", async () => {
  const why = `${'It cannot be done. '.repeat(40)}The end of the story.`;
  const agents = [LEAD, { name: 'reader', read_only: true }];
  const { terminal, at } = await terminalWith(
    {
      lead: [delegate('reader'), 'It failed.'],
      reader: [
        ({ all }) => write(`${/tasks\/task-[\w-]+/.exec(all)?.[0]}/findings.md`),
        call('report_blocked', { reason: why }),
      ],
    },
    { 'team.yaml': JSON.stringify(teamOf(agents)) },
  );
  const { stdout, stderr } = await terminal.run(['run', '--task', 'Work', '--out', 'out', '--json']);
  const { id, tasks } = JSON.parse(stdout) as RunView;
  const findings = `tasks/${tasks[0]?.id}/findings.md`;
  expect(stderr).toContain(why);
  expect(stderr).toContain(
    `own folders: ${findings}. To get them:\n  convoke runs files ${id} --out out --notes`,
  );
  expect(readdirSync(at('out'))).toEqual([]);
  await terminal.run(['runs', 'files', id, '--out', 'out', '--notes']);
  expect(existsSync(at(`out/${findings}`))).toBe(true);
  expect((await terminal.run(['runs', 'show', id])).stdout).toContain(why);
  expect((await terminal.run(['chat', '--team', 'team.yaml'], { input: 'Work\n' })).stderr).toContain(why);
});

test("on a terminal, run asks in place before setup gets the network, and shows an agent's list", async () => {
  const todos = [
    { text: 'Read', status: 'done' },
    { text: 'Mend \x1b]0;it', status: 'in_progress' },
  ];
  const team = teamOf(['solo'], { setup: 'echo installed', sandbox: { setup_network: 'ask' } });
  const seen = (words: string) => until(`it shows "${words}"`, () => shown().includes(words));
  const { terminal } = await terminalWith(
    { solo: [call('update_todos', { todos }), () => seen('1/2 [>] Mend \\u{1b}]0;it').then(() => 'Done.')] },
    { 'team.yaml': JSON.stringify(team) },
  );
  const { session, shown } = terminal.runOnTty(['run', '--task', 'Work'], { TERM: 'xterm' });
  await seen('Decide later');
  expect(shown()).not.toContain('Request changes');
  const DOWN_TO_THE_FIRST = '\x1b[B';
  session.stdin.write(`${DOWN_TO_THE_FIRST}\r`);
  expect((await session).exitCode).toBe(0);
  expect(shown()).not.toContain('was not allowed');
});
