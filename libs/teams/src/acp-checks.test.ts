import { messageOf, teamSchema, type Agent } from '@convoke/contracts';
import { expect, it } from '@jest/globals';
import { requireAcpEnforceable } from './acp-checks';
import { withBoundWorker } from './bounds';
import { parseTeamFile } from './parse';

const fileOf = (agent: string, rest = '') =>
  `name: t\nagents:\n  - {name: lead, role: lead}\n  - {name: coder, ${agent}}\n${rest}`;
const alone = (agent: string, rest: string) => `name: t\nagents: [{name: coder, ${agent}}]\n${rest}`;

function remarksOn(text: string): string {
  try {
    return parseTeamFile(text, 'team.yaml').warnings.join('\n');
  } catch (error) {
    return `refused: ${messageOf(error)}`;
  }
}

const ON_COMMANDS = 'approvals: [{tool: run_*, unless: {command: "ls*"}}]';
const PLAN = 'policies: {require_plan_approval: true}';

it.each([
  [fileOf('acp: codex, a2a: {url: "https://a.test"}'), /:4:19: .*both acp and a2a; keep one/],
  [alone('role: manager, acp: codex', ''), /is the Manager.*move acp to a worker/],
  [alone('acp: codex', 'teammates: {goal: Code}'), /cannot lead/],
  ['name: t\nagents: [{name: a, role: lead, acp: codex}, {name: b}]', /cannot lead/],
  [fileOf('acp: codex', 'sandbox: {run_commands_without_sandbox: true}'), /:5:11: .*only the sandbox/],
  [fileOf('acp: codex', 'approvals: [{tool: "*_file"}]'), /:5:14: .*"coder": it covers read_file,/],
  [fileOf('goal: a', 'teammates: {acp: codex}\napprovals: [{tool: list_files}]'), /the teammates template/],
  [fileOf('acp: my-agent, network: true', ON_COMMANDS), /it has the network.*false or ask/],
  [fileOf('acp: {command: codex}, network: [a.test]', ON_COMMANDS), /it has the network/],
  [alone('acp: my-agent, network: true', PLAN), /a plan's approval cannot be enforced/],
  [fileOf('acp: codex, only_tools: ["*_file"]'), /cannot take away search_files, list_files; add them/],
  [fileOf('acp: opencod'), /did you mean "opencode"/],
  [fileOf('acp: claude-code'), /did you mean "claude"/],
  [fileOf('acp: {comand: node}'), /agents\[1\].acp.command is required/],
  [fileOf('acp: codex, model: anthropic/a'), /:4:31: .*codex speaks only the Responses API/],
  [fileOf('acp: claude', 'models: {default_model: openai/a}'), /"openai\/a": claude speaks only Anthropic/],
  [fileOf('acp: codex, model: openai/a, fallback_models: [ollama/b]'), /"ollama\/b".*Chat Completions/],
])('refuses, with its place and a remedy: %s', (text, expected) => {
  expect(remarksOn(text)).toMatch(/^refused: /);
  expect(remarksOn(text)).toMatch(expected);
});

it.each([
  alone('role: lead, acp: my-agent --stdio', PLAN),
  fileOf('acp: my-agent, network: true', PLAN),
  fileOf('acp: my-agent', ON_COMMANDS),
  fileOf('acp: my-agent, network: ask', ON_COMMANDS),
  fileOf('acp: Codex, network: true, model: openai/a, fallback_models: [mock/a]', ON_COMMANDS),
  fileOf('acp: opencode, model: ollama/a, fallback_models: [anthropic/a], only_tools: ["*_file*"]'),
  fileOf(
    'acp: codex-acp',
    'approvals: [{tool: "*", agents: [lead]}, {tool: write_file, when: {new: "*a*"}}]',
  ),
])('accepts what can be enforced: %s', (text) => {
  expect(remarksOn(text)).toBe('');
});

it("reads a command's numbers as text", () => {
  const { team } = parseTeamFile(fileOf('acp: {Command: a, args: [--port, 80], env: {CI: 1}}'), 'team.yaml');
  expect(team.agents[1]?.acp).toEqual({ command: 'a', args: ['--port', '80'], env: { CI: '1' } });
});

it("holds an agent to the Manager's rules, a plan that its lead asks for, and the API that the environment gives", () => {
  const agents = [
    { name: 'manager', role: 'manager', network: true },
    { name: 'own', acp: 'my-agent', network: true },
    { name: 'codex', acp: 'codex', model: 'openai/a' },
  ];
  const team = teamSchema.parse({ name: 'manager', agents });
  const [, own, codex] = team.agents as [Agent, Agent, Agent];
  for (const agent of team.agents) requireAcpEnforceable(team, agent, { env: {} });
  const creator = teamSchema.parse({ name: 'manager', agents, approvals: [{ tool: 'run_command' }] });
  expect(() => requireAcpEnforceable(withBoundWorker(team, 'own', creator), own)).toThrow(
    /cannot be enforced/,
  );
  expect(() => requireAcpEnforceable(team, own, { needsPlan: true })).toThrow(/a plan's approval/);
  const env = { OPENAI_BASE_URL: 'https://a.test' };
  expect(() => requireAcpEnforceable(team, codex, { env })).toThrow(/called by Chat Completions/);
});
