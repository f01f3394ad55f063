// What a test or a benchmark needs to script a real coding agent. It imports nothing of Jest's.
import type { AcpPreset, ProviderKind } from '@convoke/contracts';
import { call, type Asked, type Call, type Play, type Reply } from '@convoke/testing';

/** The calls by which a model has an agent use its own tools. Paths are relative to the workspace. */
export interface RealAgent {
  preset: AcpPreset;
  api: ProviderKind;
  model: string;
  shell: (command: string) => Call;
  read: (path: string) => Call;
  search: (pattern: string) => Call;
  create: (path: string, line: string) => Call;
  /** Replaces one whole line. */
  edit: (path: string, line: string, replacement: string) => Call;
  plan: (step: string) => Call;
  /** One of Convoke's tools. */
  bridge: (name: string, args: object) => Call;
}

const absolute = (path: string) => `/workspace/${path}`;

export const OPENCODE: RealAgent = {
  preset: 'opencode',
  api: 'openai-compatible',
  model: 'fake',
  shell: (command) => call('bash', { command }),
  read: (path) => call('read', { filePath: absolute(path) }),
  search: (pattern) => call('grep', { pattern }),
  create: (path, line) => call('write', { filePath: absolute(path), content: `${line}\n` }),
  edit: (path, oldString, newString) => call('edit', { filePath: absolute(path), oldString, newString }),
  plan: (content) => call('todowrite', { todos: [{ content, status: 'pending', priority: 'high' }] }),
  bridge: (name, args) => call(`convoke_${name}`, args),
};

const codexShell = (command: string) => call('shell_command', { command });

function codexOn(model: string, apply: (patch: string) => Call): RealAgent {
  const patch = (...lines: string[]) => apply(['*** Begin Patch', ...lines, '*** End Patch'].join('\n'));
  return {
    preset: 'codex',
    api: 'openai-responses',
    model,
    shell: codexShell,
    read: (path) => codexShell(`cat ${path}`),
    search: (pattern) => codexShell(`rg ${pattern}`),
    create: (path, line) => patch(`*** Add File: ${path}`, `+${line}`),
    edit: (path, line, replacement) => patch(`*** Update File: ${path}`, '@@', `-${line}`, `+${replacement}`),
    plan: (step) => call('update_plan', { plan: [{ step, status: 'pending' }] }),
    bridge: (name, args) => ({ ...call(name, args), namespace: 'mcp__convoke' }),
  };
}

/** Codex gives a tool for patches only to the models that it knows. Any other patches in the shell. */
export const CODEX = codexOn('gpt-5.5', (patch) => ({ ...call('apply_patch', patch), custom: true }));
export const CODEX_ON_OTHER_MODEL = codexOn('fake', (patch) =>
  codexShell(`apply_patch <<'EOF'\n${patch}\nEOF`),
);

export const CLAUDE: RealAgent = {
  preset: 'claude',
  api: 'anthropic',
  model: 'fake',
  shell: (command) => call('Bash', { command }),
  read: (path) => call('Read', { file_path: absolute(path) }),
  search: (pattern) => call('Grep', { pattern }),
  create: (path, line) => call('Write', { file_path: absolute(path), content: `${line}\n` }),
  edit: (path, old_string, new_string) => call('Edit', { file_path: absolute(path), old_string, new_string }),
  plan: (content) => call('TodoWrite', { todos: [{ content, status: 'pending', activeForm: content }] }),
  bridge: (name, args) => call(`mcp__convoke__${name}`, args),
};

/** An agent's fields in a team file. The team's `models` must be `modelsFor` it. */
export const workerFor = ({ preset, model }: RealAgent) => ({
  acp: preset,
  model: `outside/${model}`,
  allowed_tools: ['run_command'],
});

export const modelsFor = ({ api }: RealAgent, settings: object = {}) => ({
  providers: {
    outside: { kind: api, base_url: 'env:VLLM_BASE_URL', api_key: 'env:VLLM_API_KEY', ...settings },
  },
});

/** One reply for each call, whichever process makes it. A script's own list starts over when the history does. */
export function inOrder(...plays: Play[]): (asked: Asked) => Reply | Promise<Reply> {
  return (asked) => {
    const play = plays.shift() ?? `The script has ended. It was told: ${asked.news}`;
    return typeof play === 'function' ? play(asked) : play;
  };
}
