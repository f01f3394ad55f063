import { call, chunks, delta, type Reply } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { echo, read, shell, write } from './support/plays';
import { runner, Stack, teamOf } from './support/stack';

const wholeCall = { tool_calls: [{ index: 0, id: 'a', type: 'function', function: write('a.txt') }] };

const UNUSABLE: [string, Reply, string][] = [
  ['cut-off arguments', call('write_file', '{"path": "a.txt", "content": "te'), 'not valid JSON'],
  ['wrong arguments', call('write_file', { file: 'a.txt' }), 'wrong arguments for write_file'],
  ['an unknown tool', call('format_disk'), 'you have no tool "format_disk"'],
  ['a tool that was not granted', shell('touch a.txt'), 'you have no tool "run_command"'],
  ['a reply cut at the output limit', chunks(delta(wholeCall, 'length')), 'cut off at the output limit'],
  ['an empty reply', chunks(delta({ content: '' }, 'stop')), 'Your reply was empty'],
  [
    'a call written as text',
    '{"name": "write_file", "arguments": {"path": "a.txt", "content": "x"}}',
    'You wrote a tool call as text',
  ],
];

test.each(UNUSABLE)(
  '%s runs nothing: the model is told three times, and then its work fails',
  async (_, reply, told) => {
    const { api, model } = await Stack.start(teamOf(['solo']), { solo: () => reply });
    const run = await api.finish();
    expect(run).toMatchObject({ status: 'failed', answer: null, reason: expect.stringContaining(told) });
    expect(model.requests.slice(1).map(({ news }) => news.includes(told))).toEqual([true, true, true]);
    expect(await api.paths(run.id)).toEqual([]);
  },
);

test('JSON that an answer quotes is part of the answer, and never runs', async () => {
  const answer =
    'Call it like this:\n```json\n{"name": "write_file", "arguments": {"path": "a.txt", "content": "x"}}\n```\nThat is all.';
  const { api } = await Stack.start(teamOf(['solo']), { solo: [answer] });
  const run = await api.finish();
  expect(run.answer).toBe(answer);
  expect(await api.paths(run.id)).toEqual([]);
});

test('an argument that a tool does not take is named with the result, and none that it takes is', async () => {
  const { api, model } = await Stack.start(teamOf(['solo']), {
    solo: [
      call('write_file', { path: 'a.txt', content: 'one\ntwo\n', mode: null }),
      call('read_file', { path: 'a.txt', offset: 2, limit: null }),
      call('read_file', { file_path: 'a.txt' }),
      'Done.',
    ],
  });
  await api.finish();
  expect(model.requests[1]?.news).not.toContain('Ignored');
  expect(model.requests[2]?.news).toContain('Ignored: offset. read_file takes path, line, limit, column.');
  expect(model.requests[3]?.news).toMatch(/wrong arguments.*\nIgnored: file_path\./);
});

test('a stream that ends early runs nothing, and the call is made again', async () => {
  let tries = 0;
  const { api } = await Stack.start(teamOf(['solo']), {
    solo: () => (tries++ === 0 ? chunks(delta(wholeCall)) : 'Done.'),
  });
  const run = await api.finish();
  expect(run.answer).toBe('Done.');
  expect(await api.paths(run.id)).toEqual([]);
});

test("an actor's prompt and tools are byte-identical over five calls, and cached tokens are reported apart", async () => {
  const { api, model } = await Stack.start(teamOf(['solo']), {
    solo: [...['a', 'b', 'c', 'd'].map((name) => write(name)), 'Done.'],
  });
  const { usage } = await api.finish();
  const prefixes = model.requests.map(({ body }) => JSON.stringify([body.messages[0], body.tools]));
  expect(prefixes).toEqual(Array(5).fill(prefixes[0]));
  expect(usage.cached_tokens).toBe(4 * Math.floor((prefixes[0] as string).length / 4));
  expect(usage.output_tokens).toBe(100);
});

test('binary and huge output never flood a prompt, and the whole is kept as a file', async () => {
  const { api, model } = await Stack.start(teamOf([runner('solo')]), {
    solo: [
      shell('head -c 300000 /dev/urandom | tee noise.bin'),
      read('noise.bin'),
      shell('seq 1 100000'),
      echo,
    ],
  });
  const run = await api.finish();
  const [, binary, file, huge] = model.requests.map(({ news }) => news);
  expect(binary).toContain('300000 bytes of binary output are not shown');
  expect(file).toContain('noise.bin is binary');
  expect(huge?.length).toBeLessThan(20_000);
  expect(await api.file(run.id, /The whole output is in (\S+)\]/.exec(huge ?? '')?.[1] ?? '')).toContain(
    '\n50000\n',
  );
});

test('the mock provider delegates to each member once, sums up, and is labelled', async () => {
  const { api } = await Stack.start(teamOf([{ name: 'lead', role: 'captain' }, 'ann', 'bob']), {});
  const run = await api.finish('Plan a launch', { model: 'mock/any' });
  expect(run).toMatchObject({
    status: 'completed',
    scripted: true,
    answer: expect.stringMatching(/^\[scripted\]/),
    tasks: [{ assigned_to: 'ann' }, { assigned_to: 'bob' }],
  });
});
