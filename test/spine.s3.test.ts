import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '@convoke/contracts';
import { loadTeamFile } from '@convoke/teams';
import { call, latch, startOtlpReceiver, testS3, until, type Asked, type Reply } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { atEnd } from './support/clean-up';
import { ROOT, Terminal } from './support/command';
import { fakeModel } from './support/stack';

const EXAMPLE = join(ROOT, 'examples/software');

/** Serves the example's own script over HTTP. Neither mender is answered until both have asked. */
async function exampleModel() {
  const { team } = await loadTeamFile(join(EXAMPLE, 'team.yaml'));
  const script = Object.entries(team.models.providers.demo?.script ?? {});
  const menders = new Set<string>();
  const both = latch();
  async function play({ agent, task, step }: Asked): Promise<Reply> {
    const heading = task.split('\n')[0]?.toLowerCase() ?? '';
    const fits = (key: string) =>
      key.startsWith(`${agent}:`) &&
      heading.includes(
        key
          .slice(agent.length + 1)
          .trim()
          .toLowerCase(),
      );
    const [key = '', steps = []] =
      script.find(([each]) => fits(each)) ?? script.find(([each]) => each === agent) ?? [];
    if (key.endsWith(': mend')) {
      if (menders.add(agent).size === 2) both.open();
      await both.opened;
    }
    const { say = '', calls = [] } = steps[step] ?? {};
    return { text: say, calls: calls.map((each) => call(each.tool, each.arguments)) };
  }
  return fakeModel(Object.fromEntries(team.agents.map(({ name }) => [name, play])));
}

test('the software example runs over HTTP on six processes, two runners and S3, as one trace', async () => {
  const model = await exampleModel();
  const collector = await startOtlpReceiver();
  atEnd(collector.stop);
  // With one turn each, two workers can overlap only on different runners.
  const terminal = new Terminal(
    {},
    { ...testS3(), ...collector.env, VLLM_BASE_URL: model.url, CONVOKE_CONCURRENCY: '1' },
  );
  await terminal.serve(['--runners', '2']);
  expect(new Set((await terminal.ps()).map(({ pid }) => pid)).size).toBe(8);

  const inputs = [
    '--team',
    `${EXAMPLE}/team.yaml`,
    '--task-file',
    `${EXAMPLE}/task.md`,
    '--files',
    `${EXAMPLE}/project`,
  ];
  const run = await terminal.json<RunView>('run', ...inputs, '--model', 'vllm/fake', '--out', 'out');
  expect(run).toMatchObject({ status: 'completed', scripted: false });
  expect((await execa('npm', ['test'], { cwd: join(terminal.folder, 'out') })).stdout).toContain('pass 12');
  expect(() => readFileSync(join(terminal.folder, '.convoke/blobs/ready'))).toThrow('ENOENT');

  const { spans } = collector;
  const named = (prefix: string) => spans.filter(({ name }) => name.startsWith(prefix));
  const parentOf = (span: (typeof spans)[number]) => spans.find(({ spanId }) => spanId === span.parentSpanId);
  await until(
    'every span is in',
    () =>
      named('chat ').length === model.requests.length &&
      named('invoke_agent').length === run.tasks.length + 1,
  );
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([run.trace_id]));
  expect(spans.filter((span) => !parentOf(span)).map(({ name }) => name)).toEqual(['request']);
  expect(new Set(spans.map(({ resource }) => resource['service.name']))).toEqual(
    new Set(['gateway', 'manager', 'team-leader', 'worker-runner']),
  );

  const ancestry = (span?: (typeof spans)[number]): string[] =>
    span ? [...ancestry(parentOf(span)), span.name] : [];
  expect(named('execute_tool run_command').map(ancestry)).toContainEqual([
    'request',
    'invoke_agent lead',
    'delegate backend',
    'invoke_agent backend',
    'execute_tool run_command',
  ]);

  const callsOf = (agent: string) =>
    named('chat fake').filter(({ attributes }) => attributes['gen_ai.agent.name'] === agent);
  const apart = callsOf('backend').some((a) =>
    callsOf('frontend').some(
      (b) =>
        BigInt(a.startTimeUnixNano) < BigInt(b.endTimeUnixNano) &&
        BigInt(b.startTimeUnixNano) < BigInt(a.endTimeUnixNano) &&
        a.resource['service.instance.id'] !== b.resource['service.instance.id'],
    ),
  );
  expect(apart).toBe(true);
});
