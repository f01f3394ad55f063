import { expect, test } from '@jest/globals';
import {
  Client as McpClient,
  StreamableHTTPClientTransport,
  type ClientOptions,
} from '@modelcontextprotocol/client';
import { atEnd } from '../support/clean-up';
import type { Client } from '../support/client';
import { teamOf } from '../support/stack';
import { startTeams } from './plays';

interface Report {
  run_id: string;
  conversation: string;
  status: string;
  waiting_on: { id: string }[];
}

async function connect({ url, token }: Client, options?: ClientOptions) {
  const client = new McpClient({ name: 'test', version: '1' }, options);
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/v1/mcp`), { requestInit }));
  atEnd(() => client.close());
  const progress: unknown[] = [];
  return {
    client,
    errors,
    progress,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    async use(name: string, args: Record<string, unknown>) {
      const result = await client.callTool(
        { name, arguments: args },
        { onprogress: ({ message }) => progress.push(message) },
      );
      return {
        ...(result.structuredContent as Report),
        isError: result.isError,
        text: (result.content[0] as { text: string }).text,
      };
    },
  };
}

test.each([
  ['2025-11-25', undefined],
  ['2026-07-28', { versionNegotiation: { mode: 'auto' as const } }],
])(
  'under the protocol of %s, a team is a tool that reports progress and returns its answer and files',
  async (version, options) => {
    const mcp = await connect((await startTeams()).api, options);
    expect(mcp.client.getNegotiatedProtocolVersion()).toBe(version);
    expect(await mcp.names()).toEqual([
      'ask_solo',
      'ask_team',
      'ask_manager',
      'get_run',
      'read_run_file',
      'answer_question',
      'cancel_run',
    ]);
    const report = await mcp.use('ask_team', { task: 'Report.' });
    expect(report).toMatchObject({
      status: 'completed',
      answer: 'The report is done.',
      files: ['report.md'],
      isError: false,
    });
    expect(mcp.progress).toContain('writer: Write the report (completed)');
    expect((await mcp.use('read_run_file', { run_id: report.run_id, path: 'report.md' })).text).toBe(
      '# Report',
    );
    expect(mcp.errors).toEqual([]);
  },
);

test('a conversation keeps its files, a question can be answered, and a failed run is an error', async () => {
  const mcp = await connect((await startTeams()).api);
  const asked = await mcp.use('ask_solo', { task: 'ASK', files: [{ path: 'a.txt', content: 'given' }] });
  const { run_id, conversation, waiting_on } = asked;
  expect(asked.text).toContain('Red or blue?');
  const answered = await mcp.use('answer_question', {
    run_id,
    question_id: waiting_on[0]?.id,
    answer: 'Blue.',
  });
  expect(answered).toMatchObject({ status: 'completed', files: [], text: expect.stringContaining('Blue.') });
  expect((await mcp.use('ask_solo', { task: 'READ a.txt', conversation })).text).toContain('given');
  expect(await mcp.use('ask_solo', { task: 'FAIL' })).toMatchObject({ status: 'failed', isError: true });
});

test("no tool gives an approval, even with the approver's token, and the run goes on once a human has", async () => {
  const { api } = await startTeams();
  const mcp = await connect(api);
  const { run_id, conversation, waiting_on, text } = await mcp.use('ask_solo', { task: 'DELETE a.txt' });
  expect(text).toContain('A human must decide it');
  expect(
    await mcp.use('answer_question', { run_id, question_id: waiting_on[0]?.id, answer: 'approve' }),
  ).toMatchObject({
    isError: true,
    text: expect.stringContaining('only a human can decide'),
  });
  expect(await mcp.use('ask_solo', { task: '/approve', conversation })).toMatchObject({
    run_id,
    status: 'waiting_approval',
  });
  expect((await mcp.use('get_run', { run_id, wait_seconds: '0' })).status).toBe('waiting_approval');

  const waiting = mcp.use('get_run', { run_id });
  await api.decide(await api.pending(run_id));
  expect((await waiting).status).toBe('completed');
});

test("the tools and runs on offer are those of the token's role and reach", async () => {
  const stack = await startTeams();
  const { api } = stack;
  for (const name of ['研究 一', '研究 二']) await stack.apply({ ...teamOf(['solo']), name });
  const admin = await connect(api);
  const names = await admin.names();
  expect(new Set(names.filter((name) => /^ask_[\w-]{1,60}$/.test(name))).size).toBe(5);
  const { run_id } = await admin.use('ask_solo', { task: 'DELETE a.txt' });

  await expect(connect(api.as('wrong'))).rejects.toThrow();
  const viewer = await connect(await api.human('vic', { role: 'viewer' }));
  expect(await viewer.names()).toEqual(['get_run', 'read_run_file']);
  await expect(viewer.use('cancel_run', { run_id })).rejects.toThrow(/not found/);
  const ana = await connect(await api.human('ana', { reach: { teams: ['team'] } }));
  expect((await ana.names()).filter((name) => name.startsWith('ask_'))).toEqual(['ask_team']);
  for (const tool of ['get_run', 'read_run_file', 'answer_question', 'cancel_run']) {
    const { text } = await ana.use(tool, { run_id, path: 'a.txt', question_id: 'q', answer: 'a' });
    expect([tool, text]).toEqual([tool, expect.stringContaining('outside the reach of ana')]);
  }
  expect((await admin.use('cancel_run', { run_id })).status).toBe('cancelled');
});
