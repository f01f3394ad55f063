// The model plays a script, so these tests prove the runtime and not the answers.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, hang, tempFolder, until, type Play } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { attach, TOKEN } from './support/client';
import { Terminal } from './support/command';
import { homeWith } from './support/home';
import { echo, read, shell, write } from './support/plays';
import { runner, Stack, teamOf, type StackOptions } from './support/stack';

async function outputOf(
  command: string | ((stack: Stack) => string),
  team: object = {},
  options?: StackOptions,
): Promise<string> {
  const stack: Stack = await Stack.start(
    teamOf([runner('solo')], team),
    { solo: [() => shell(typeof command === 'string' ? command : command(stack)), echo] },
    options,
  );
  return (await stack.api.finish()).answer ?? '';
}

/** The result of each of these calls, which one agent makes in turn. */
async function resultsOf(plays: Play[], team: object = {}, files: Record<string, string> = {}) {
  const stack = await Stack.start(teamOf([runner('solo')], team), { solo: [...plays, 'Done.'] });
  const { id } = await stack.api.finish('Go.', attach(files));
  return { stack, id, results: (await stack.events(id, 'tool.finished')).map(({ output }) => output) };
}

const background = (command: string) => call('run_command', { command, background: true });
const isRunning = async (mark: string) => !(await execa('pgrep', ['-f', mark], { reject: false })).failed;
const uniqueSleep = () => `sleep 600.${Math.floor(Math.random() * 1e9)}`;

test("a command has the workspace, the user's Node, and the devices of a shell", async () => {
  expect(
    await outputOf(
      'echo hi > a.txt && cat a.txt > /dev/stderr && node --version && npm --version >/dev/null',
    ),
  ).toBe(`Heard: Exit code 0.\nhi\n${process.version}`);
});

test('a command cannot write to the system', async () => {
  expect(
    (await outputOf('touch /usr/x; touch /etc/x; touch /x')).match(/Read-only file system/g),
  ).toHaveLength(3);
});

test('a command has no network', async () => {
  const fetchModel = ({ model }: Stack) =>
    `node -e "fetch('${model.url}').then(() => console.log('reached'), (e) => console.log(e.cause.code))"`;
  expect(await outputOf(fetchModel)).toContain('ECONNREFUSED');
});

test("a command sees the user's tools and what the team adds, and none of the user's or the runner's secrets", async () => {
  const { HOME, XDG_CACHE_HOME } = homeWith({
    '.tool/bin/greet': '#!/bin/sh\ncat "$(dirname "$0")/../lib/greeting"',
    '.tool/lib/greeting': 'Hello from a toolchain\n',
    '.tool/credentials.toml': 'hush',
    '.ssh/id_ed25519': 'hush',
    'notes.txt': 'hush',
  });
  await execa('chmod', ['+x', join(HOME, '.tool/bin/greet')]);
  const sdk = tempFolder({ 'version.txt': 'SDK 7\n' });
  const output = await outputOf(
    ({ env }) => `greet; cat ${sdk}/version.txt; touch ${sdk}/x; grep -r hush ~; ls ${env.CONVOKE_HOME}; env`,
    { sandbox: { mounts: [sdk], env: { MODE: 'ci' } } },
    {
      env: {
        HOME,
        XDG_CACHE_HOME,
        PATH: `${HOME}/.tool/bin:${process.env.PATH}`,
        PLAIN_SETTING: 'visible',
      },
    },
  );
  expect(output).toMatch(
    /Hello from a toolchain\nSDK 7\n.*Read-only file system\n.*No such file[^]*^MODE=ci$/m,
  );
  expect(output).not.toMatch(/hush|PLAIN_SETTING|CONVOKE_TOKEN|REDIS_URL/);
});

test('a command is stopped at the time that it asks for, and at the latest at the limit', async () => {
  const sleep = (timeout_seconds: unknown) =>
    call('run_command', { command: 'echo begun; sleep 600', timeout_seconds });
  const { results } = await resultsOf([sleep(0.5), sleep(600)], { sandbox: { timeout: '1s' } });
  expect(results).toEqual([
    'Stopped after 0.5s (timeout_seconds).\nbegun',
    'Stopped after 1s (sandbox.timeout).\nbegun',
  ]);
});

test('a command is stopped at the limit on output', async () => {
  expect(await outputOf('yes')).toContain('Stopped after 64 MB of output.');
});

test('a server in the background answers later commands on localhost, serves their edits, and can be read and stopped', async () => {
  const server = `require('http').createServer((_, out) => { console.log('asked'); out.end(require('fs').readFileSync('page.txt')) }).listen(8123, () => console.log('listening'))`;
  const get = shell(
    `node -e "fetch('http://localhost:8123').then((r) => r.text(), () => 'down').then(console.log)"`,
  );
  const { results } = await resultsOf(
    [
      background('setsid node server.js & wait'),
      call('read_process', { id: 'p1', wait_seconds: 0 }),
      shell('until (: < /dev/tcp/localhost/8123) 2>/dev/null; do sleep 0.05; done'),
      write('page.txt', 'second'),
      get,
      call('read_process', { id: 'p1' }),
      call('stop_process', { id: 'p1' }),
      get,
      call('read_process', { id: 'p1' }),
    ],
    {},
    { 'server.js': server, 'page.txt': 'first' },
  );
  expect(results[0]).toContain('id p1');
  expect(results.slice(4)).toEqual([
    'Exit code 0.\nsecond',
    expect.stringMatching(/^Still running\.\n(listening\n)?asked$/),
    'Stopped.\n(no new output)',
    'Exit code 0.\ndown',
    expect.stringContaining('no background process "p1"'),
    'You have no background commands.',
  ]);
});

test('what a background command writes is kept, and it ends with its task', async () => {
  const sleep = uniqueSleep();
  const { stack, id, results } = await resultsOf([
    background(`${sleep} & sleep 0.2; echo built > out.txt; exit 3`),
    call('read_process', { id: 'p1', wait_seconds: 60 }),
    shell(`pgrep -fc '^${sleep}'`),
  ]);
  expect(results.slice(1)).toEqual(['Exit code 3.\n(no new output)', 'Exit code 0.\n1', 'p1: Exit code 3.']);
  expect(await stack.api.file(id, 'out.txt')).toBe('built\n');
  await until('it has ended', async () => !(await isRunning(sleep)));
});

test('what a background command has written is saved before the check, at no further call, and plays the same', async () => {
  const stack: Stack = await Stack.start(
    teamOf([runner('solo', { check: 'test -s out.txt', max_attempts: 1 })]),
    {
      solo: [
        background('sleep 1; echo built > out.txt; sleep 600'),
        async () => {
          const folders = join(stack.env.CONVOKE_HOME as string, 'folders');
          await until(
            'it is written',
            async () =>
              (await execa('find', [folders, '-name', 'out.txt', '-size', '+0'], { reject: false })).stdout,
          );
          return 'Done.';
        },
      ],
    },
    { isolated: false },
  );
  const run = await stack.api.finish();
  expect([run.status, await stack.api.file(run.id, 'out.txt')]).toEqual(['completed', 'built\n']);
  const terminal = new Terminal({}, { CONVOKE_URL: stack.api.url, CONVOKE_TOKEN: TOKEN });
  expect((await terminal.run(['replay', 'verify', run.id])).stdout).toContain('plays the same');
});

test("read_file takes ~ for the sandbox's home", async () => {
  const { results } = await resultsOf([shell('echo cached > ~/note'), read('~/note')]);
  expect(results[1]).toMatch(/^1\tcached/);
});

test.each([
  [{ mounts: ['/no/such/folder'] }, 'sandbox.mounts: "/no/such/folder" does not exist'],
  [{ env: { MODE: 'env:UNSET_MODE' } }, 'sandbox.env.MODE: UNSET_MODE is not set'],
])('the settings %j fail the run before any model is called', async (sandbox, cause) => {
  const { api, model } = await Stack.start(teamOf([runner('solo')], { sandbox }), {});
  expect(await api.finish()).toMatchObject({ status: 'failed', reason: expect.stringContaining(cause) });
  expect(model.requests).toEqual([]);
});

test('what another command leaves running ends with it, and an agent that kills every process loses nothing', async () => {
  const { results } = await resultsOf([
    shell('echo kept > a.txt; setsid sleep 600 & env -i setsid sleep 601 & sleep 0.2'),
    shell('pkill node; pkill -f node[j]*$; pgrep sleep'),
    shell('echo lost > a.txt; kill -9 -1'),
    shell('cat a.txt'),
  ]);
  expect(results).toEqual([
    expect.stringContaining('start it with background: true'),
    'Exit code 1.',
    expect.stringContaining("this command's changes are not kept"),
    'Exit code 0.\nkept',
  ]);
});

test('after its runner has restarted, an agent is told that its background processes are gone', async () => {
  const sleep = uniqueSleep();
  let restarted = false;
  const stack = await Stack.start(teamOf([runner('solo')]), {
    solo: [background(sleep), () => (restarted ? shell('true') : hang), echo],
  });
  const id = await stack.api.start();
  await until('it runs', async () => stack.model.of('solo').length === 2 && (await isRunning(sleep)));
  await stack.stop('worker-runner');
  expect(await isRunning(sleep)).toBe(false);
  restarted = true;
  await stack.add('worker-runner');
  expect((await stack.api.ended(id)).answer).toContain(
    `runner restarted, or they stood idle for too long: p1 (${sleep})`,
  );
});

test("a link that a command leaves leads the runtime's reads and writes to no file of the machine", async () => {
  const outside = tempFolder({ 'a.txt': 'private' });
  const { results } = await resultsOf(
    [
      shell(`ln -s ${outside} node_modules`),
      read('node_modules/a.txt'),
      background(`sleep 0.2; mv dir gone; ln -s ${outside} dir`),
      () => new Promise((resolve) => setTimeout(resolve, 1000, write('dir/a.txt', 'overwritten'))),
      shell('cat dir/a.txt'),
    ],
    {},
    { 'dir/a.txt': 'mine' },
  );
  expect(results[1]).toContain('There is no file');
  expect(results[4]).toContain('overwritten');
  expect(readFileSync(join(outside, 'a.txt'), 'utf8')).toBe('private');
});

test('every change of a command is found, however little it shows, and caches are passed over', async () => {
  const { stack, id } = await resultsOf(
    [
      shell('sleep 0.1'),
      shell(
        'cp -p same.txt /tmp/was; printf new > same.txt; touch -r /tmp/was same.txt; mv x t; mv y x; mv t y',
      ),
      shell(
        'rm -r z; echo file > z; echo "*.log" > .gitignore; touch a.log; mkdir target; touch target/CACHEDIR.TAG',
      ),
      shell('touch b.log; : > .gitignore; rm a.log'),
    ],
    {},
    { 'same.txt': 'old', 'x/f': 'x', 'y/f': 'y', 'z/deep/f': 'z' },
  );
  expect(await stack.api.paths(id)).toEqual(['.gitignore', 'b.log', 'same.txt', 'x/f', 'y/f', 'z']);
  expect(await Promise.all(['same.txt', 'x/f', 'y/f'].map((path) => stack.api.file(id, path)))).toEqual([
    'new',
    'y',
    'x',
  ]);
});

test('an edit is newer than what an earlier command built from the file', async () => {
  const { results } = await resultsOf(
    [
      shell('mkdir -p node_modules; touch node_modules/built; sleep 0.05'),
      write('a.c', 'new'),
      shell('test a.c -nt node_modules/built'),
    ],
    {},
    { 'a.c': 'old' },
  );
  expect(results[2]).toBe('Exit code 0.');
});

const noSandbox = () => ({ env: { PATH: tempFolder(), XDG_CACHE_HOME: tempFolder() } });

test('with no sandbox a command is refused, with the way to get one', async () => {
  const mark = join(tempFolder(), 'mark');
  expect(await outputOf(`: > ${mark}`, {}, noSandbox())).toMatch(
    /not run, because there is no sandbox.*apt install bubblewrap/,
  );
  expect(existsSync(mark)).toBe(false);
});

test('a team file can opt out of the sandbox in so many words', async () => {
  const mark = join(tempFolder(), 'mark');
  await outputOf(`: > ${mark}`, { sandbox: { run_commands_without_sandbox: true } }, noSandbox());
  expect(existsSync(mark)).toBe(true);
});
