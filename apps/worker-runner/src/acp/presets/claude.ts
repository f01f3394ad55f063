import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { needsOwnNode, PROGRAMS } from './packages';
import { LONGEST_WAIT_MS, type LaunchOptions, type Settings } from './settings';

const FILE_TOOLS = ['Read', 'Glob', 'Grep', 'Edit', 'Write', 'TodoWrite'];

const DISABLED = [
  ...['NONESSENTIAL_TRAFFIC', 'EXPERIMENTAL_BETAS', 'TERMINAL_TITLE', 'AUTO_MEMORY', 'CLAUDE_MDS'],
  ...['BACKGROUND_TASKS', 'FILE_CHECKPOINTING', 'GIT_INSTRUCTIONS', 'NONSTREAMING_FALLBACK'],
];

export function claude({ folder, home, spec, runsCommands, commandTimeoutMs }: LaunchOptions): Settings {
  const longest = String(LONGEST_WAIT_MS);
  return {
    command: needsOwnNode('claude') ? join(folder, PROGRAMS.node) : realpathSync(process.execPath),
    args: [join(folder, PROGRAMS.agent)],
    files: {},
    env: {
      ...Object.fromEntries(DISABLED.map((name) => [`CLAUDE_CODE_DISABLE_${name}`, '1'])),
      CLAUDE_CONFIG_DIR: join(home, '.convoke-claude'),
      ANTHROPIC_MODEL: spec.name,
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(spec.contextWindow),
      CLAUDE_CODE_AUTO_COMPACT_WINDOW: String(spec.contextWindow),
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(spec.maxOutputTokens),
      ENABLE_TOOL_SEARCH: 'false',
      CLAUDE_CODE_ENABLE_TASKS: '0',
      CLAUDE_CODE_ENABLE_TODO_TOOLS: '1',
      // It would tell the model of a budget that is not the run's.
      CLAUDE_CODE_TOTAL_TOKENS_REMINDER: 'off',
      // A request names no folder, so an earlier `cd` must not change what an approved command does.
      CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
      BASH_DEFAULT_TIMEOUT_MS: String(commandTimeoutMs),
      BASH_MAX_TIMEOUT_MS: String(commandTimeoutMs),
      API_TIMEOUT_MS: longest,
      API_FORCE_IDLE_TIMEOUT: '0',
      CLAUDE_ENABLE_STREAM_WATCHDOG: '0',
      CLAUDE_ENABLE_BYTE_WATCHDOG: '0',
      CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: longest,
      MCP_TOOL_TIMEOUT: longest,
      CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: longest,
    },
    sessionMeta: {
      claudeCode: {
        options: {
          // Without one, it calls the model for a title.
          title: 'Convoke',
          settingSources: [],
          strictMcpConfig: true,
          persistSession: false,
          tools: [...FILE_TOOLS, ...(runsCommands ? ['Bash'] : [])],
          // Without the rule, it runs unasked what it takes to be read-only.
          settings: {
            permissions: { ask: ['Bash', 'Edit', 'Write'], allow: ['Read', 'Glob', 'Grep', 'mcp__convoke'] },
          },
        },
      },
    },
    // With some models it starts in a mode in which a model decides what to ask about.
    mode: 'default',
  };
}
