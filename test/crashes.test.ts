import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '@convoke/host';
import { hang, tempFolder, until, type Script } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { Terminal } from './support/command';
import { delegate, echo, shell, write } from './support/plays';
import { processesWith } from './support/processes';
import { fakeModel, LEAD, runner, Stack, teamOf } from './support/stack';

/** The only runner is a process of its own, which dies at a named point. A second one then takes over. */
async function crashing(at: string, team: object, script: (effect: string) => Script) {
  const log = join(tempFolder(), 'effects');
  const outside = { sandbox: { run_commands_without_sandbox: true }, ...team };
  const stack = await Stack.start(teamOf([runner('solo')], outside), script(`echo effect >> ${log}`), {
    without: ['worker-runner'],
    env: { CONVOKE_LEASE: '2s' },
  });
  const doomed = new Terminal({}, { ...stack.env, CONVOKE_CRASH_AT: at }).run(['service', 'worker-runner']);
  const takenOver = doomed.then(async ({ signal }) => {
    expect(signal).toBe('SIGKILL');
    await stack.add('worker-runner');
  });
  return { stack, takenOver, effects: () => readFileSync(log, 'utf8') };
}

test('when a runner dies after a tool acted, the effect happened once and the agent is told that the outcome is unknown', async () => {
  const { stack, takenOver, effects } = await crashing('tool:ran=run_command', {}, (effect) => ({
    solo: [shell(effect), echo],
  }));
  const [run] = await Promise.all([stack.api.finish(), takenOver]);
  expect(run.answer).toContain('The outcome of this call is unknown');
  expect(effects()).toBe('effect\n');
});

test('if that call had needed approval, a human decides whether it is repeated', async () => {
  const { stack, takenOver, effects } = await crashing(
    'tool:ran=run_command',
    { approvals: [{ tool: 'run_command' }] },
    (effect) => ({ solo: [shell(effect), echo] }),
  );
  const id = await stack.api.start();
  await stack.api.decide(await stack.api.pending(id));
  await takenOver;
  const repeat = await stack.api.pending(id);
  expect(repeat.kind).toBe('repeat');
  await stack.api.decide(repeat, 'reject');
  expect((await stack.api.ended(id)).answer).toContain('The outcome of this call is unknown');
  expect(effects()).toBe('effect\n');
});

test('a model call that a crash cut off is made again, and charged in full', async () => {
  const { stack, takenOver } = await crashing('model:answered', {}, () => ({ solo: ['Done.'] }));
  const [run] = await Promise.all([stack.api.finish(), takenOver]);
  expect(run.answer).toBe('Done.');
  expect(stack.model.requests).toHaveLength(2);
  expect((await stack.events(run.id, 'model.failed'))[0]?.charged_tokens).toBeGreaterThan(8000);
});

test('after kill -9 of a runner and of Redis in mid-task, the run finishes unaided and no recorded step is repeated', async () => {
  let hung = false;
  const model = await fakeModel({
    lead: [[delegate('ann'), delegate('bob')], echo],
    ann: [
      shell('echo once >> count.txt'),
      write('a.txt'),
      () => (hung ? 'Done.' : ((hung = true), hang)),
      'Never.',
    ],
    bob: [shell('sleep 987654'), echo],
  });
  const terminal = new Terminal(
    { 'team.yaml': JSON.stringify(teamOf([LEAD, runner('ann'), runner('bob')])) },
    { CONVOKE_MODEL: 'vllm/fake', VLLM_BASE_URL: model.url },
  );
  const { api, server } = await terminal.serve(['--team', 'team.yaml']);
  const id = await api.start();
  await until('both are in mid-task', async () => hung && (await processesWith('sleep 987654')).length > 0);
  for (const { service, pid } of await terminal.ps())
    if (service === 'worker-runner' || service === 'redis') process.kill(pid, 'SIGKILL');
  await until(
    'the command has died with its runner',
    async () => (await processesWith('sleep 987654')).length === 0,
  );

  const run = await api.ended(id);
  expect(run).toMatchObject({
    status: 'completed',
    answer: expect.stringContaining('The outcome of this call is unknown'),
  });
  expect(await api.file(id, 'count.txt')).toBe('once\n');
  expect(model.of('ann').map(({ step }) => step)).toEqual([0, 1, 2, 2]);

  const processes = await terminal.ps();
  expect(new Set(processes.map(({ pid }) => pid)).size).toBe(7);
  server.kill('SIGINT');
  expect((await server).exitCode).toBe(0);
  expect(processes.filter(({ pid }) => isAlive(pid))).toEqual([]);
});
