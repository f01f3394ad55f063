import { appendFileSync, existsSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { ensureProgram, freePort, listedParts, processState, REDIS, startRedis } from '@convoke/host';
import { hang, tempFolder, until, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { atEnd } from './support/clean-up';
import { BIN, Terminal } from './support/command';
import { fakeModel, teamOf } from './support/stack';

const run = (task: string) => ['run', '--team', 'team.yaml', '--task', task];

async function homeWith(script: Script) {
  const model = await fakeModel(script);
  const terminal = new Terminal(
    { 'team.yaml': JSON.stringify(teamOf(['solo'])) },
    { CONVOKE_MODEL: 'ollama/qwen3', OLLAMA_BASE_URL: model.url },
  );
  return { model, terminal, at: (path: string) => join(terminal.folder, path) };
}

async function whileSuspended(pid: number, work: () => Promise<void>): Promise<void> {
  process.kill(pid, 'SIGSTOP');
  await work().finally(() => process.kill(pid, 'SIGCONT'));
}

test('a home has one server, whether that is suspended, or the home is linked to, copied or moved', async () => {
  const { terminal, model, at } = await homeWith({ solo: () => hang });
  const first = terminal.run(run('Wait'));
  await until('it thinks', () => model.requests.length === 1);
  const processes = await terminal.ps();
  const [server, redis] = ['gateway', 'redis'].map(
    (name) => processes.find(({ service }) => service === name)?.pid,
  ) as [number, number];
  const on = (home: string, ...args: string[]) => terminal.run(args, { env: { CONVOKE_HOME: at(home) } });
  symlinkSync(at('.convoke'), at('link'));
  expect(JSON.parse((await on('link', 'ps', '--json')).stdout)).toEqual(processes);

  const refusal = (pid: number) => ({
    exitCode: 2,
    stderr: expect.stringMatching(new RegExp(`holds .* is suspended.*kill -CONT ${pid}`)),
  });
  await whileSuspended(server, async () => {
    expect(await on('link', 'runs', 'list')).toMatchObject(refusal(server));
    expect(await terminal.run(['serve', '--listen', ':0'])).toMatchObject(refusal(server));
  });
  await whileSuspended(redis, async () => {
    expect(await terminal.run(['backup', 'kept'])).toMatchObject(refusal(redis));
    await execa('cp', ['-a', at('.convoke'), at('copy')]);
  });

  const [{ id }] = (await terminal.json<RunView[]>('runs', 'list')) as [RunView];
  expect((await on('copy', 'ps', '--json')).stdout).toBe('[]');
  expect((await on('copy', 'runs', 'cancel', id)).exitCode).toBe(0);
  expect(await terminal.json('runs', 'list')).toMatchObject([{ id, status: 'running' }]);

  // Its client would start another server at the old path.
  first.kill('SIGSTOP');
  atEnd(() => first.kill('SIGKILL'));
  renameSync(at('.convoke'), at('moved'));
  await until('the server of a moved home stops', () => processState(server) === 'gone');
  expect(processState(redis)).toBe('gone');
});

test('a Redis whose starter has died is stopped before the next starts, and no other is', async () => {
  const options = {
    binary: await ensureProgram(REDIS, process.env, () => {}),
    folder: tempFolder(),
    password: 'secret',
  };
  const old = await startRedis({ ...options, port: await freePort() });
  atEnd(() => old.stop());
  const pid = old.child.pid as number;
  old.child.kill('SIGSTOP');
  const [second] = await Promise.allSettled([
    startRedis({ ...options, port: await freePort(), patienceMs: 300 }),
  ]);
  if (second.status === 'fulfilled') atEnd(() => second.value.stop());
  expect(second).toMatchObject({
    reason: { message: expect.stringContaining(`Another Redis (process ${pid})`) },
  });

  const dead = execa('true');
  await dead;
  writeFileSync(join(options.folder, 'pids'), `${pid} ${dead.pid}`);
  const next = await startRedis({ ...options, port: await freePort() });
  atEnd(() => next.stop());
  expect(processState(pid)).toBe('gone');
});

test('doctor sees a damaged log and its recovery, and runs that lost steps are paused', async () => {
  const { terminal, at } = await homeWith({ solo: () => 'Done.' });
  await terminal.run(['chat', '--team', 'team.yaml'], { input: 'First\nSecond\n' });
  const log = at(`.convoke/redis/appendonlydir/${listedParts(at('.convoke/redis'))?.at(-1)?.name}`);
  const bytes = readFileSync(log);
  const damagedAt = bytes.lastIndexOf('"type":"run.ended"');
  writeFileSync(log, bytes.fill(0, bytes.lastIndexOf('"type":"model.called"', damagedAt), damagedAt));
  appendFileSync(log, Buffer.alloc(4096));

  expect(await terminal.run(['doctor'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/failed +redis log +Redis's log .* is damaged/),
  });
  const { stdout, stderr } = await terminal.run(['runs', 'list', '--json']);
  expect(stderr).toMatch(/was recovered.*A copy of the damaged log is in [^]*Paused 1 live run/);
  expect(JSON.parse(stdout)).toMatchObject([
    { task: 'Second', status: 'paused' },
    { task: 'First', status: 'completed' },
  ]);
  expect((await terminal.run(['doctor'])).stdout).toMatch(
    /ok +redis log[^]*warning +recovery .*was recovered/,
  );
});

test('a run starts no server before its input is read, and leaves no process if it is killed by then', async () => {
  const { terminal, at } = await homeWith({ solo: () => 'Done.' });
  const command = execa(process.execPath, [BIN, 'run', '--team', 'team.yaml', '--task-file', '-'], {
    cwd: terminal.folder,
    env: terminal.env,
    extendEnv: false,
    reject: false,
  });
  atEnd(() => (command.kill(), command));
  const standby = await until("it loads a server's code", async () =>
    Number((await execa('pgrep', ['-P', String(command.pid)], { reject: false })).stdout),
  );
  command.kill('SIGKILL');
  await until('that process has gone', () => processState(standby) === 'gone');
  expect(existsSync(at('.convoke'))).toBe(false);

  expect(await terminal.run(run('Answer'))).toMatchObject({ exitCode: 0, stdout: 'Done.' });
  expect(readFileSync(at('.convoke/server.log'), 'utf8')).toContain('Started');
});
