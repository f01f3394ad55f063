import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { tempFolder } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { echo, shell } from './support/plays';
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

test("a command has the workspace and Convoke's own Node", async () => {
  expect(await outputOf('echo hi > a.txt && cat a.txt && node --version && npm --version >/dev/null')).toBe(
    `Heard: Exit code 0.\nhi\n${process.version}`,
  );
});

test('a command cannot write to the system', async () => {
  expect(
    (await outputOf('touch /usr/x; touch /opt/node/bin/x; touch /x')).match(/Read-only file system/g),
  ).toHaveLength(3);
});

test('a command has no network', async () => {
  const fetchModel = ({ model }: Stack) =>
    `node -e "fetch('${model.url}').then(() => console.log('reached'), (e) => console.log(e.cause.code))"`;
  expect(await outputOf(fetchModel)).toContain('ECONNREFUSED');
});

test("a command sees no home folder, no other folder of the machine and none of the runner's variables", async () => {
  const output = await outputOf(
    ({ env }) => `ls -d ${homedir()} ${env.CONVOKE_HOME}; env`,
    {},
    { env: { PLAIN_SETTING: 'visible' } },
  );
  expect(output.match(/No such file/g)).toHaveLength(2);
  expect(output).not.toMatch(/PLAIN_SETTING|CONVOKE_TOKEN|REDIS_URL/);
});

test('a command is stopped at its time limit', async () => {
  expect(await outputOf('echo begun; sleep 600', { sandbox: { timeout: '1s' } })).toBe(
    'Heard: Stopped after 1s (sandbox.timeout).\nbegun',
  );
});

test('a command is stopped at the limit on output', async () => {
  expect(await outputOf('yes')).toContain('Stopped after 64 MB of output.');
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
