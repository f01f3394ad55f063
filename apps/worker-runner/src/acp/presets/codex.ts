import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { PROGRAMS } from './packages';
import { LONGEST_WAIT_MS, type LaunchOptions, type Settings } from './settings';

/** What Codex takes for harmless and runs unasked, unless a rule names it. */
const THOUGHT_SAFE = [
  ...['base64', 'cat', 'cd', 'cut', 'echo', 'expr', 'false', 'find', 'git', 'grep', 'head', 'id', 'ls', 'nl'],
  ...['numfmt', 'paste', 'pwd', 'rev', 'rg', 'sed', 'seq', 'stat', 'tac', 'tail', 'tr', 'true', 'uname'],
  ...['uniq', 'wc', 'which', 'whoami'],
];

const FEATURES_OFF = [
  // With this, what it types into a shell that was once approved would run unasked.
  'unified_exec',
  ...['shell_snapshot', 'multi_agent', 'apps', 'plugins', 'hooks', 'memories', 'goals', 'tool_suggest'],
  ...[
    'image_generation',
    'skill_mcp_dependency_install',
    'tool_call_mcp_elicitation',
    'enable_request_compression',
  ],
];

export function codex(options: LaunchOptions): Settings {
  const state = join(options.home, '.convoke-codex');
  return {
    command: join(options.folder, PROGRAMS.agent),
    args: [],
    env: { CODEX_HOME: state, OPENAI_API_KEY: options.token },
    files: {
      [join(state, 'config.toml')]: stringify(configOf(options)),
      [join(state, 'rules/default.rules')]:
        `prefix_rule(pattern=${JSON.stringify([THOUGHT_SAFE])}, decision="prompt")\n`,
    },
    // A server that session/new names gets two minutes for a call, and no setting changes that.
    hasBridge: options.bridge !== undefined,
  };
}

const configOf = ({ proxyUrl, spec, runsCommands, commandTimeoutMs, bridge }: LaunchOptions) => ({
  model: spec.name,
  model_context_window: spec.contextWindow,
  model_provider: 'convoke',
  model_providers: {
    convoke: {
      name: 'Convoke',
      base_url: `${proxyUrl}/v1`,
      env_key: 'OPENAI_API_KEY',
      wire_api: 'responses',
      stream_idle_timeout_ms: LONGEST_WAIT_MS,
    },
  },
  approval_policy: 'untrusted',
  // Its own sandbox cannot start inside Convoke's.
  sandbox_mode: 'danger-full-access',
  // A login shell would replace the sandbox's PATH.
  allow_login_shell: false,
  // No setting changes its limit of 10 s for a command.
  ...(runsCommands && {
    developer_instructions: `Pass timeout_ms: ${commandTimeoutMs} to shell_command for anything that may take more than a few seconds, such as a build or tests.`,
  }),
  tools: { experimental_request_user_input: { enabled: false } },
  project_doc_max_bytes: 0,
  web_search: 'disabled',
  check_for_update_on_startup: false,
  analytics: { enabled: false },
  feedback: { enabled: false },
  history: { persistence: 'none' },
  skills: { include_instructions: false, bundled: { enabled: false } },
  features: { ...Object.fromEntries(FEATURES_OFF.map((name) => [name, false])), shell_tool: runsCommands },
  ...(bridge && {
    mcp_servers: {
      convoke: {
        ...bridge,
        required: true,
        startup_timeout_sec: LONGEST_WAIT_MS / 1000,
        tool_timeout_sec: LONGEST_WAIT_MS / 1000,
        default_tools_approval_mode: 'approve',
      },
    },
  }),
});
