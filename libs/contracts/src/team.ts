import * as z from 'zod';
import { teamChannelSchema } from './channel';
import { durationSchema } from './duration';
import { networkGrantSchema } from './network';
import { skillNeedSchema } from './skill';

const name = z.string().trim().min(1).max(100);
const text = z.string().max(50_000);
const names = z.array(name).max(200).default([]);
const count = z.number().int().positive();
const strings = z.record(z.string(), z.string());
const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'must be a name such as GOFLAGS');
const variables = z.record(variableName, z.string().max(8000));

/** A literal, `env:NAME`, or `sealed:...` for a literal that was encrypted before it was stored. */
const connection = z.string().min(1).max(8000);

/** One reply of the scripted model: text, tool calls or both. */
export const scriptStepSchema = z.strictObject({
  say: z.string().optional(),
  calls: z
    .array(z.strictObject({ tool: name, arguments: z.record(z.string(), z.unknown()).default({}) }))
    .default([]),
});

export const modelSettingsSchema = z.strictObject({
  context_window: count.optional(),
  max_output_tokens: count.optional(),
  /** Whether it takes images. */
  vision: z.boolean().optional(),
  /** US dollars for a million tokens. */
  price: z
    .strictObject({
      input: z.number().nonnegative(),
      output: z.number().nonnegative(),
      cached_input: z.number().nonnegative().optional(),
      cache_write: z.number().nonnegative().optional(),
    })
    .optional(),
});

export const providerSchema = modelSettingsSchema.extend({
  /** The API that it speaks. Unset, that follows from its name and its address. */
  kind: z.enum(['openai-compatible', 'openai-responses', 'anthropic', 'mock']).optional(),
  base_url: connection.optional(),
  api_key: connection.optional(),
  api_key_env: name.optional(),
  headers: z.record(z.string(), connection).optional(),
  /** Further fields for every request body, such as `temperature`. */
  options: z.record(z.string(), z.unknown()).optional(),
  /** The longest silence from the server. */
  timeout: durationSchema.optional(),
  requests_per_minute: count.optional(),
  tokens_per_minute: count.optional(),
  /** Settings for single models, over the provider's own. */
  models: z.record(z.string(), modelSettingsSchema).optional(),
  /** For kind `mock`: each agent's replies, in order. */
  script: z.record(z.string(), z.array(scriptStepSchema)).optional(),
  default_ref: z.string().optional(),
});
export type Provider = z.infer<typeof providerSchema>;
export type ProviderKind = NonNullable<Provider['kind']>;

export const contextFileNameSchema = z
  .string()
  .regex(/^\w[\w-]{0,40}\.md$/, 'must be a name such as SOUL.md');

/** Holds a worker or a team to the Manager's caps, grants and approval rules. */
const createdBy = z.literal('manager').optional();

export const ACP_PRESETS = ['opencode', 'codex', 'claude'] as const;
export type AcpPreset = (typeof ACP_PRESETS)[number];

/** A preset's name, a command line, or a command in parts. It starts in the workspace, in the sandbox. */
export const acpSchema = z.union([
  z.string().trim().min(1).max(2000),
  z.strictObject({
    command: z.string().trim().min(1).max(2000),
    args: z.array(z.string().max(8000)).max(200).default([]),
    env: variables.optional(),
  }),
]);
export type Acp = z.infer<typeof acpSchema>;

export const presetOf = (acp: Acp | undefined): AcpPreset | undefined =>
  ACP_PRESETS.find((preset) => typeof acp === 'string' && preset === acp.toLowerCase());

export const budgetSchema = z.strictObject({
  max_tokens: count.optional(),
  max_cost_usd: z.number().positive().max(1_000_000).optional(),
  max_delegations: count.optional(),
  max_duration: durationSchema.optional(),
});
export type Budget = z.infer<typeof budgetSchema>;

const periodCapSchema = budgetSchema.pick({ max_tokens: true, max_cost_usd: true });
export const teamCapsSchema = z.strictObject({
  daily: periodCapSchema.optional(),
  monthly: periodCapSchema.optional(),
});

export const agentSchema = z.strictObject({
  name,
  role: name.default('worker'),
  goal: text.default(''),
  /** What a delegator reads of it, in place of the start of its goal. */
  description: text.optional(),
  model: z.string().max(200).optional(),
  fallback_models: z.array(z.string().max(200)).max(5).default([]),
  allowed_tools: names,
  only_tools: names.unwrap().optional(),
  /** It does not get these, whatever its other keys say. */
  denied_tools: names.unwrap().optional(),
  required_skills: names,
  read_only: z.boolean().default(false),
  /** Its commands can reach the network, or the listed hosts. With `ask`, only a command for which a human approves it. */
  network: networkGrantSchema,
  /** A stopped agent acknowledges no task. */
  state: z.enum(['running', 'stopped']).default('running'),
  /** A command that must exit 0 before any result of this agent is accepted. A lead's holds for the final files. */
  check: z.string().trim().min(1).max(8000).optional(),
  max_attempts: count.max(20).default(3),
  /** Replies of its model for one task. */
  max_turns: count.max(100_000).optional(),
  max_concurrent: count.max(1000).default(3),
  /** Caps on its own model calls, across its runs. Those of its team and of the run hold as well. */
  budget: teamCapsSchema.optional(),
  delegation_policy: z
    .strictObject({
      max_depth: count.max(8).optional(),
      allow_peer_delegation: z.boolean().default(false),
      require_artifacts: z.boolean().default(false),
    })
    .prefault({}),
  /** Makes it a remote agent, which gets its tasks over A2A. `url` is that of its card, or the one above `.well-known`. */
  a2a: z
    .strictObject({
      url: connection,
      headers: z.record(z.string(), connection).optional(),
      timeout: durationSchema.default('15m'),
    })
    .optional(),
  /** Makes it an outside coding agent, which speaks the Agent Client Protocol. */
  acp: acpSchema.optional(),
  metadata: strings.default({}),
  display_name: z.string().max(200).optional(),
  /** An open agent keeps its context files for each user apart, and cannot be delegated to. */
  type: z.enum(['predefined', 'open']).default('predefined'),
  /** Markdown for its system prompt, by name: SOUL.md, IDENTITY.md and so on. */
  context_files: z.record(contextFileNameSchema, text).default({}),
  created_by: createdBy,
  /** These two are set on an agent that was made through the API. */
  id: z.uuid().optional(),
  summoning: z.strictObject({ fault: z.string().optional(), attempt: z.string() }).optional(),
});
export type Agent = z.infer<typeof agentSchema>;

/** Who decides an approval, and for how long it stays open. */
export const approvalTermsSchema = z.strictObject({
  approvers: names,
  quorum: count.max(20).default(1),
  expires: durationSchema.optional(),
  remind_every: durationSchema.optional(),
});
export type ApprovalTerms = z.infer<typeof approvalTermsSchema>;

const pattern = z.union([z.string().min(1).max(1000), z.number(), z.boolean()]);
const argumentTestSchema = z.union(
  [
    pattern,
    z.array(pattern).max(200),
    z.strictObject({ above: z.number().optional(), below: z.number().optional() }),
  ],
  'must be a glob, a list of globs, or numbers such as {above: 100, below: 1000}',
);
export type ArgumentTest = z.infer<typeof argumentTestSchema>;

/** A test for each of some arguments, by name. All must hold. */
export const conditionSchema = z.record(name, argumentTestSchema);

/** How a condition reads an argument, by the last word of its name: `file_path` and `filePath` are paths. */
export function kindOfArgument(name: string): 'command' | 'path' | 'url' | 'text' {
  const word = name.split(/[._-]|(?<=[a-z])(?=[A-Z])/).at(-1) ?? '';
  if (/^(command|cmd)$/i.test(word)) return 'command';
  if (/^(paths?|files?|filename|cwd|dir|directory|folder)$/i.test(word)) return 'path';
  return /^urls?$/i.test(word) ? 'url' : 'text';
}

export const approvalRuleSchema = approvalTermsSchema.extend({
  tool: name,
  agents: names,
  /** Only such calls wait. So does one whose argument is missing or cannot be read. */
  when: conditionSchema.optional(),
  /** Such calls are exempt from this rule. */
  unless: conditionSchema.optional(),
});
export type ApprovalRule = z.infer<typeof approvalRuleSchema>;

export const policiesSchema = approvalTermsSchema.extend({
  approval_mode: z.enum(['manual', 'auto']).default('manual'),
  require_plan_approval: z.boolean().default(false),
  require_approval_for_messages: z.boolean().default(false),
  require_approval_for_git_write: z.boolean().default(false),
  require_approval_for_external_skills: z.boolean().default(false),
  allow_external_skill_install: z.boolean().default(false),
  /** Refused in what is written, and without effect in what is stored. Only an old recording is played by it. */
  accept_unchecked_work: z.boolean().optional().meta({ deprecated: true }),
});

/** `variable` holds an address in the sandbox. What is sent there goes on to `url`, with `headers` added outside. */
const sandboxCredentialSchema = z.strictObject({
  variable: variableName.max(200),
  url: connection,
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'must be a name such as Authorization'), connection)
    .optional(),
});

export const sandboxSchema = z.strictObject({
  /** Runs agents' commands with the rights of the user who runs Convoke. */
  run_commands_without_sandbox: z.boolean().default(false),
  timeout: durationSchema.default('10m'),
  memory_mb: count.default(4096),
  max_processes: count.max(100_000).default(256),
  /** `setup` can reach the network, or the listed hosts, even for an agent whose commands cannot. With `ask`, a human decides first. */
  setup_network: networkGrantSchema,
  /** Globs of further files whose change makes `setup` run again. */
  setup_files: names,
  /** Further variables for commands: literals, or `env:NAME`. */
  env: variables.optional(),
  /** Further files and folders of the runner's machine that commands can read, at the same paths. */
  mounts: z.array(z.string().max(2000).regex(/^~?\//, 'must begin with / or ~/')).max(100).optional(),
  /** Servers that commands use with a token that they never see. */
  credentials: z.array(sandboxCredentialSchema).max(50).optional(),
});

/** Only for a server that does not let clients register themselves, or that needs other scopes than it asks for. */
const mcpOauthSchema = z.strictObject({
  client_id: connection.optional(),
  client_secret: connection.optional(),
  scopes: z
    .array(z.string().regex(/^\S{1,300}$/, 'must be one scope, with no space'))
    .max(100)
    .optional(),
  /** Where `convoke mcp login` takes the redirect: `http://localhost:PORT/callback`. */
  callback_port: z.number().int().min(1).max(65_535).optional(),
});

export const mcpServerSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z0-9]+([_-][a-z0-9]+)*$/i, 'takes letters and digits, with single - or _ between them')
    .max(32),
  url: connection.optional(),
  headers: z.record(z.string(), connection).optional(),
  /** Without it, Streamable HTTP is tried first, and then the older SSE transport. */
  transport: z.enum(['http', 'sse']).optional(),
  oauth: mcpOauthSchema.optional(),
  command: z.string().max(2000).optional(),
  args: z.array(z.string().max(8000)).max(200).default([]),
  env: z.record(z.string(), connection).optional(),
  cwd: z.string().max(2000).optional(),
  timeout: durationSchema.default('2m'),
  /** Names or globs. No agent gets a tool of it that the first leaves out, or the second names. */
  include_tools: names.unwrap().optional(),
  exclude_tools: names.unwrap().optional(),
  /** Names or globs of its tools that are safe to call again after a crash. */
  repeatable: names,
  /** Believes the server when it says that a tool only reads, or is idempotent. */
  trust_hints: z.boolean().default(false),
});
export type McpServer = z.infer<typeof mcpServerSchema>;

export const webSchema = z.strictObject({
  /** Without any, every public address. A private one must be listed exactly. */
  allowed_domains: z.array(z.string().trim().min(1).max(300)).max(1000).default([]),
  timeout: durationSchema.default('30s'),
  search: z
    .strictObject({
      kind: z.enum(['searxng', 'brave']),
      base_url: connection.optional(),
      api_key: connection.optional(),
    })
    .optional(),
});
export type Web = z.infer<typeof webSchema>;

export const repositorySchema = z.strictObject({
  path: z.string().max(2000).optional(),
  url: connection.optional(),
  ref: z.string().max(200).optional(),
  /** Pushes the run's branch to `url`, once a human has approved it. */
  push: z.boolean().default(false),
  /** It must pass on the result of each merge, and on the run's final files. */
  check: text.optional(),
});

export const workspaceSchema = z.strictObject({
  scope: z.enum(['isolated', 'shared']).default('isolated'),
  max_file_mb: z.number().positive().max(1_000_000).default(8192),
  max_files: count.max(1_000_000).default(100_000),
  /** What one command may write to the workspace in all. */
  max_step_mb: z.number().positive().max(1_000_000).default(16_384),
});

export const memorySchema = z.strictObject({
  /** Naming any key of this section turns memory on, unless this is false. */
  enabled: z.boolean().default(true),
  scope: z.enum(['conversation', 'team']).default('conversation'),
  max_entries: count.max(1000).default(100),
  backend: z.literal('file').optional(),
  path: z.string().optional(),
});

export const teamSchema = z.strictObject({
  name,
  description: text.default(''),
  models: z
    .strictObject({
      default_model: z.string().max(200).optional(),
      providers: z.record(name, providerSchema).default({}),
    })
    .prefault({}),
  agents: z.array(agentSchema).min(1).max(200),
  /** Stages in order; `agents` limits who works in one. A human confirms its plan and its end, unless `approval` is false. */
  stages: z
    .array(z.strictObject({ name, agents: names, approval: z.boolean().optional() }))
    .max(50)
    .default([]),
  approvals: z.array(approvalRuleSchema).max(200).default([]),
  policies: policiesSchema.prefault({}),
  budget: budgetSchema.extend(teamCapsSchema.shape).prefault({}),
  deadlines: z
    .strictObject({ acknowledge: durationSchema.default('2m'), progress: durationSchema.default('20m') })
    .prefault({}),
  workspace: workspaceSchema.prefault({}),
  sandbox: sandboxSchema.prefault({}),
  memory: memorySchema.optional(),
  /** With `team`, all who reach the team see its conversations. Otherwise each is private. */
  visibility: z.enum(['private', 'team']).optional(),
  skills: z.array(skillNeedSchema).max(200).default([]),
  mcp_servers: z.array(mcpServerSchema).max(50).default([]),
  web: webSchema.prefault({}),
  channels: z.array(teamChannelSchema).max(50).default([]),
  created_by: createdBy,
  /** Set on a team that was made of standalone agents, which outlive it. */
  id: z.uuid().optional(),
  /** How its chats hear of progress, in place of each channel's own setting. */
  progress: teamChannelSchema.shape.progress.unwrap().optional(),
  /** Makes what commands need and the workspace does not hold, such as node_modules. */
  setup: text.optional(),
  repository: repositorySchema.optional(),
  /** What a spawned teammate gets when no member has its name. */
  teammates: agentSchema
    .omit({ name: true, id: true, a2a: true, budget: true, summoning: true, created_by: true })
    .optional(),
});
/** In a run's snapshot, `uid` tells a team from a deleted one that had its name. */
export type Team = z.infer<typeof teamSchema> & {
  uid?: string;
  manager_caps?: z.infer<typeof teamCapsSchema>;
};
export type TeamInput = z.input<typeof teamSchema>;

/** The Manager and the standalone workers are stored as one team of this name, which the Manager leads. */
export const MANAGER_TEAM = 'manager';

const LEAD_ROLES = ['captain', 'lead', 'team_leader', 'manager'];

export const hasLeadRole = (agent: Pick<Agent, 'role'>): boolean =>
  LEAD_ROLES.includes(agent.role.toLowerCase());

/** The agent that a request to the team goes to. */
export function leadOf(team: Team): Agent {
  const lead = team.agents.find(hasLeadRole) ?? team.agents[0];
  if (!lead) throw new Error(`Team "${team.name}" has no agents`);
  return lead;
}

/** For editors. It also takes the numbers that the reader takes where text is meant. */
export const teamFileSchema = (): object => ({
  ...z.toJSONSchema(teamSchema, {
    io: 'input',
    override: ({ jsonSchema }) =>
      void (
        jsonSchema.type === 'string' &&
        !jsonSchema.enum &&
        Object.assign(jsonSchema, { type: ['string', 'number'] })
      ),
  }),
  title: 'A Convoke team',
  patternProperties: { '^x-': {} },
});
