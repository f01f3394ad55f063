import { call, type Call } from '@convoke/testing';
import { answerTo, workOf } from './history';

export const WORK_FILE = 'work.txt';
export const MCP_SERVER = 'bank';
/** Neither is safe to repeat, and the second needs approval. */
export const NOTE = `${MCP_SERVER}__note`;
export const PAY = `${MCP_SERVER}__pay`;
/** Each process has a key of its own in this variable, so the model server can tell who is calling. */
export const KEY_VARIABLE = 'REPLICA_KEY';

/** The Manager, a lead and two workers: one writes a file, and one acts on the outside world. */
export function teamsFor(modelUrl: string, mcpServer: object) {
  const models = {
    default_model: 'ledger/fake',
    providers: { ledger: { base_url: modelUrl, api_key_env: KEY_VARIABLE, price: { input: 1, output: 4 } } },
  };
  return [
    { name: 'manager', models, agents: [{ name: 'manager', role: 'manager' }] },
    {
      name: 'team',
      models,
      agents: [
        { name: 'lead', role: 'lead' },
        { name: 'writer', required_skills: ['research-kit'] },
        { name: 'clerk', allowed_tools: [NOTE, PAY] },
      ],
      mcp_servers: [mcpServer],
      approvals: [{ tool: PAY }],
    },
  ];
}

export const requestFor = (job: string): string => `Do ${job}.`;

/** Each agent makes its calls, and then replies. The script proves the runtime, not the answers. */
export function playOf(
  job: string,
  agent: string,
  step: number,
): { text: string; calls: Call[] } | undefined {
  const task = requestFor(job);
  const calls = {
    manager: [call('delegate', { agent: 'team', task })],
    lead: [
      call('delegate', { agent: 'writer', task, deliverables: [WORK_FILE] }),
      call('delegate', { agent: 'clerk', task }),
    ],
    writer: [call('write_file', { path: WORK_FILE, content: workOf(job) })],
    clerk: [call(NOTE, { job }), call(PAY, { job, amount: 10 })],
  }[agent];
  const last = agent === 'manager' ? answerTo(job) : 'Done.';
  return (
    calls &&
    [
      { text: '', calls },
      { text: last, calls: [] },
    ][step]
  );
}
