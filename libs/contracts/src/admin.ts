import * as z from 'zod';
import { taskStatusSchema, taskViewSchema } from './board';
import { idText } from './id-text';
import { channelNameSchema } from './channel';
import { costSchema } from './cost';
import { agentSettingsSchema, settingsPatchSchema, teamSettingsSchema } from './settings';
import { acpSchema, approvalRuleSchema, mcpServerSchema, providerSchema } from './team';
import { usageSchema } from './transcript';

const text = z.string();
const name = z.string().trim().min(1).max(100);
const names = z.array(name).max(200);
const time = z.iso.datetime();

/** Stands in a reply for a stored credential. Sent back, it keeps that credential. */
export const KEPT_SECRET = '(kept)';

/** Who made a definition: a team file, the API, or the Manager. */
export const originSchema = z.enum(['file', 'api', 'manager']);
export type Origin = z.infer<typeof originSchema>;

/** `version` counts a definition's changes from 1, and is 0 for a built-in one. `etag` is for If-Match. */
const identity = { id: text, version: z.number(), origin: originSchema, etag: text };

export const agentViewSchema = z.object({
  ...identity,
  agent_key: text,
  display_name: text,
  agent_type: z.enum(['predefined', 'open']),
  /** Null for a standalone agent. */
  team: text.nullable(),
  leads: z.boolean(),
  role: text,
  description: text,
  provider: text.nullable(),
  model: text.nullable(),
  /** For an outside agent: its preset, or `(kept)` for a command, which only its team's definition shows. */
  acp: text.nullable(),
  /** In AgentTeams' terms: its preset, or else what its resource asked for, which Convoke's own loop stands in for. */
  runtime: text.nullable(),
  status: z.enum(['active', 'inactive', 'summoning', 'summon_failed']),
  status_reason: text.nullable(),
  allowed_tools: z.array(text),
  required_skills: z.array(text),
  /** Its own rules, which hold beside those of whichever team it is in. */
  approvals: z.array(approvalRuleSchema),
  /** It gets its tasks over A2A. */
  remote: z.boolean(),
});
export type AgentView = z.infer<typeof agentViewSchema>;

/** Only an administrator gets `settings`. The reply to a change has the `warnings` that it gave rise to. */
export const agentDetailSchema = agentViewSchema.extend({
  settings: agentSettingsSchema.optional(),
  warnings: z.array(text).optional(),
});
export type AgentDetail = z.infer<typeof agentDetailSchema>;

/** With `provider`, `model` is the name on the wire; without, it is `provider/model`. */
export const agentChangesSchema = z
  .object({
    display_name: z.string().max(200),
    agent_type: z.enum(['predefined', 'open']),
    provider: name,
    model: z.string().max(150),
    description: z.string().max(50_000),
    other_config: z.object({ description: z.string().max(50_000).optional() }),
    /** Null makes it Convoke's own agent again, and `(kept)` changes nothing. */
    acp: acpSchema
      .refine(
        (acp) => typeof acp === 'string' || !acp.env,
        "takes no env here. Set it in its team's definition",
      )
      .nullable(),
    role: name,
    status: z.enum(['active', 'inactive']),
    allowed_tools: names,
    required_skills: names,
    approvals: z.array(approvalRuleSchema).max(200),
    settings: settingsPatchSchema,
    budget_monthly_cents: z.null('is not enforced here. Set settings.budget.monthly.max_cost_usd'),
    tools_config: z.strictObject({}, 'is not enforced here. Set allowed_tools').nullable(),
  })
  .partial();
export type AgentChanges = z.infer<typeof agentChangesSchema>;

/** A predefined agent with a description is summoned. */
export const newAgentSchema = agentChangesSchema.extend({
  agent_key: z.string().regex(/^[a-z0-9][a-z0-9-]{0,63}$/, 'takes small letters, digits and hyphens'),
});

/** A lead's TEAM.md follows its roster, and cannot be edited. */
export const contextFileSchema = z.object({ name: text, content: text, editable: z.boolean(), etag: text });
export type ContextFile = z.infer<typeof contextFileSchema>;

export const teamViewSchema = z.object({
  ...identity,
  name: text,
  description: text,
  lead: text,
  /** Its runs start from a repository of its own. */
  has_repository: z.boolean(),
  workspace_scope: z.enum(['isolated', 'shared']),
  progress: z.enum(['direct', 'leader', 'off']).nullable(),
  agents: z.array(
    z.object({
      name: text,
      role: text,
      goal: text,
      model: text.nullable(),
      state: z.enum(['running', 'stopped']),
      allowed_tools: z.array(text),
    }),
  ),
});
export type TeamView = z.infer<typeof teamViewSchema>;

/** As for an agent. */
export const teamDetailSchema = teamViewSchema.extend({
  settings: teamSettingsSchema.optional(),
  warnings: z.array(text).optional(),
});

/** `lead` and `members` name standalone agents, or agents of this team. */
export const teamChangesSchema = z
  .strictObject({
    description: z.string().max(50_000),
    lead: name,
    members: names,
    workspace_scope: z.enum(['isolated', 'shared']),
    progress: z.enum(['direct', 'leader', 'off']),
    settings: settingsPatchSchema,
  })
  .partial();
export type TeamChanges = z.infer<typeof teamChangesSchema>;
export const newTeamSchema = teamChangesSchema.extend({
  name,
  lead: name,
  /** Those of `lead` and `members` that do not exist yet. They are created with the team, or not at all. */
  new_agents: z
    .array(z.strictObject(newAgentSchema.pick({ agent_key: true, settings: true }).shape))
    .max(200)
    .optional(),
});

/** `team` holds it. Every team can use the providers of `manager`. */
export const providerViewSchema = z.object({
  ...identity,
  name: text,
  team: text,
  definition: providerSchema,
});
export type ProviderView = z.infer<typeof providerViewSchema>;

export const mcpServerViewSchema = z.object({
  ...identity,
  name: text,
  team: text,
  definition: mcpServerSchema,
});
export type McpServerView = z.infer<typeof mcpServerViewSchema>;

/** Something that hangs on a definition, and what deleting the definition does to it. */
export const dependentSchema = z.object({
  kind: z.enum([
    'agent',
    'context_file',
    'provider',
    'mcp_server',
    'channel',
    'schedule',
    'run',
    'approval',
    'memory',
    'shared_files',
    'team',
    'token',
    'session',
    'pairing',
    'single_sign_on',
  ]),
  name: text,
  /** Such as "is deleted" or "becomes standalone". */
  outcome: text,
});
export type Dependent = z.infer<typeof dependentSchema>;

export const linkViewSchema = z.object({ team: text, from: text, to: text, max_concurrent: z.number() });
export type LinkView = z.infer<typeof linkViewSchema>;

/** The model of the Manager, and of every agent that names none. `model` is `provider/model`. */
export const defaultModelSchema = z.strictObject({
  model: z.string().trim().min(3).max(200),
  base_url: z.string().max(2000).optional(),
  api_key: z.string().max(8000).optional(),
});

export const scheduleSchema = z.strictObject({
  name: channelNameSchema,
  cron: z.string().trim().min(1).max(200),
  time_zone: z.string().max(100).default('UTC'),
  /** Without it, the Manager. */
  team: name.optional(),
  task: z.string().trim().min(1).max(50_000),
  /** A chat on a channel. Without it, the result is only kept with the run. */
  deliver_to: z.strictObject({ channel: channelNameSchema, chat: idText(300) }).optional(),
  /** When the last run is still live: leave this one out, start it when that ends, or start it anyway. */
  on_overlap: z.enum(['skip', 'queue', 'allow']).default('skip'),
  /** When Convoke was down at the time: leave it out, or run once on coming back. */
  on_missed: z.enum(['skip', 'run']).default('run'),
  enabled: z.boolean().default(true),
});
export type Schedule = z.infer<typeof scheduleSchema>;

export const scheduleViewSchema = scheduleSchema.extend({
  etag: text,
  /** Its cron line in words. */
  meaning: text.nullable(),
  next_at: time.nullable(),
  last: z
    .object({
      due_at: time,
      outcome: z.enum(['started', 'overlapped', 'missed', 'failed']),
      run_id: text.nullable(),
      /** How that run stands now: its status, or `waiting` if trouble holds it up. */
      run_status: text.optional(),
      reason: text.nullable(),
    })
    .nullable(),
});
export type ScheduleView = z.infer<typeof scheduleViewSchema>;

/** A task on a board that spans runs. */
export const boardTaskSchema = taskViewSchema.omit({ evidence: true }).extend({ run_id: text });
export type BoardTask = z.infer<typeof boardTaskSchema>;
export const taskDetailSchema = taskViewSchema.extend({
  run_id: text,
  description: text,
  result: text.nullable(),
  files: z.array(text),
});
export type TaskDetail = z.infer<typeof taskDetailSchema>;

/** `retry` makes a task pending again. Nobody can mark one completed: only its checks do that. */
export const taskActionSchema = z.enum(['cancel', 'retry', 'delete']);
export const bulkTasksSchema = z
  .strictObject({
    action: taskActionSchema.optional(),
    status: taskStatusSchema.optional(),
    tasks: z
      .array(z.strictObject({ run_id: text.max(100), id: text.max(100) }))
      .min(1)
      .max(2000),
  })
  .refine(({ action, status }) => !action !== !status, 'needs either an action or a status');
export const bulkResultSchema = z.object({
  done: z.number(),
  refused: z.array(z.object({ run_id: text, id: text, reason: text })),
});

export const actorViewSchema = z.object({
  id: text,
  agent: text,
  team: text,
  kind: text,
  task: text.nullable(),
  steps: z.number(),
});
export type ActorView = z.infer<typeof actorViewSchema>;

export const conversationViewSchema = z.object({
  id: text,
  name: text,
  team: text.nullable(),
  agent: text,
  requested_by: text,
  latest_run: text,
  latest_task: text,
  updated_at: time,
  /** From its first request, until its owner changes it. */
  title: text,
  etag: text,
});
export type ConversationView = z.infer<typeof conversationViewSchema>;

/** One row for each day (UTC) and team. */
export const usageRowSchema = usageSchema.extend({
  day: text,
  team: text.nullable(),
  runs: z.number(),
  ...costSchema.shape,
});
export type UsageRow = z.infer<typeof usageRowSchema>;

export const systemViewSchema = z.object({
  /** Null if only the scripted model is to be had. */
  model: text.nullable(),
  services: z.array(
    z.object({ name: text, replicas: z.number(), events_waiting: z.number(), turns_waiting: z.number() }),
  ),
  redis: z.object({ used_bytes: z.number(), max_bytes: z.number().nullable() }),
});
export type SystemView = z.infer<typeof systemViewSchema>;

export const setAsideSchema = z.object({ id: text, service: text, reason: text, at: time, entry: text });

export const appliedSchema = z.object({
  changes: z.array(
    z.object({
      kind: text,
      name: text,
      action: z.enum(['created', 'changed', 'unchanged', 'deleted']),
      diff: text,
      /** A new human's, shown this once. */
      token: text.optional(),
    }),
  ),
  warnings: z.array(text),
  dependents: z.array(dependentSchema),
});
export type Applied = z.infer<typeof appliedSchema>;

/** On the live feed beside runs' events: all that a run's top agent has written so far of its present reply. It is not stored. */
export interface Draft {
  type: 'draft';
  run: string;
  data: { step: number; text: string };
}

/** On the live feed too, and not stored: the last lines that a command has written, while it runs. */
export interface CommandOutput {
  type: 'output';
  run: string;
  data: { actor: string; call_id: string; text: string };
}
