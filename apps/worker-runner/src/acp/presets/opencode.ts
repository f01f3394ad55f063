import { join } from 'node:path';
import type { ProviderKind } from '@convoke/contracts';
import { PROGRAMS } from './packages';
import { LONGEST_WAIT_MS, type LaunchOptions, type Settings } from './settings';

/** All three are built into its binary. */
const CLIENTS: Record<ProviderKind, string> = {
  'openai-compatible': '@ai-sdk/openai-compatible',
  'openai-responses': '@ai-sdk/openai',
  anthropic: '@ai-sdk/anthropic',
  mock: '@ai-sdk/openai-compatible',
};

const DISABLED = [
  ...['PROJECT_CONFIG', 'CLAUDE_CODE', 'EXTERNAL_SKILLS', 'DEFAULT_PLUGINS'],
  ...['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'EMBEDDED_WEB_UI'],
];

/** Only XDG_CONFIG_HOME moves opencode's settings. Commands get the sandbox's own back, where pip, uv and git look. */
const SHELL = `#!/bin/sh
XDG_CONFIG_HOME=$COMMANDS_CONFIG_HOME
[ -n "$XDG_CONFIG_HOME" ] || unset XDG_CONFIG_HOME
unset COMMANDS_CONFIG_HOME
exec "$(command -v bash || command -v sh)" "$@"
`;
const START = 'COMMANDS_CONFIG_HOME=$XDG_CONFIG_HOME XDG_CONFIG_HOME=$1 exec "$0" acp';

/** It installs this package into its settings folder at every start, unless a lock file says that it is there. */
const PLUGIN_LOCK = { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } };

/**
 * Whatever it is told, it installs and imports a repository's plugins. It does so in the background, one after
 * another, and starts with those of its settings folder. So one that never finishes loading keeps the rest out.
 */
const LAST_PLUGIN = 'await new Promise(() => {});\nexport {};\n';

export function opencode(options: LaunchOptions): Settings {
  const { folder, home, spec, commandTimeoutMs } = options;
  const state = join(home, '.convoke-opencode');
  const shell = join(state, 'bash');
  return {
    command: '/bin/sh',
    args: ['-c', START, join(folder, PROGRAMS.agent), state],
    files: {
      [shell]: SHELL,
      [join(state, 'opencode/plugin/last.js')]: LAST_PLUGIN,
      [join(state, 'opencode/package-lock.json')]: JSON.stringify(PLUGIN_LOCK),
      [join(state, 'opencode/node_modules/.keep')]: '',
    },
    env: {
      ...Object.fromEntries(DISABLED.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...configOf(options), shell }),
      OPENCODE_PURE: '1',
      OPENCODE_DB: ':memory:',
      OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: '1',
      OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS: String(commandTimeoutMs),
      OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX: String(spec.maxOutputTokens),
    },
  };
}

const configOf = ({ proxyUrl, token, spec, runsCommands }: LaunchOptions) => ({
  model: `convoke/${spec.name}`,
  enabled_providers: ['convoke'],
  provider: {
    convoke: {
      npm: CLIENTS[spec.provider.kind],
      options: {
        baseURL: `${proxyUrl}/v1`,
        apiKey: token,
        timeout: false,
        headerTimeout: false,
        chunkTimeout: false,
      },
      models: {
        [spec.name]: {
          limit: { context: spec.contextWindow, output: spec.maxOutputTokens },
          modalities: { input: spec.vision ? ['text', 'image'] : ['text'], output: ['text'] },
        },
      },
    },
  },
  permission: {
    bash: runsCommands ? 'ask' : 'deny',
    edit: 'ask',
    // The sandbox decides what can be read, and the budget ends a loop.
    read: 'allow',
    external_directory: 'allow',
    doom_loop: 'allow',
    webfetch: 'deny',
    websearch: 'deny',
    question: 'deny',
    skill: 'deny',
    // The requests of a subagent never reach the client, so it would wait for ever.
    task: 'deny',
  },
  agent: { title: { disable: true } },
  experimental: { continue_loop_on_deny: true, mcp_timeout: LONGEST_WAIT_MS },
  snapshot: false,
  formatter: false,
  lsp: false,
  share: 'disabled',
});
