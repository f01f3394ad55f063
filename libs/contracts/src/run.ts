import * as z from 'zod';
import { taskOrderSchema } from './board';
import { repositorySourceSchema } from './git';
import { principalSchema } from './human';
import { PROFILES } from './profile';
import { teamSkillsSchema } from './skill';
import { budgetSchema, teamCapsSchema, teamSchema } from './team';
import type { Usage } from './transcript';

export const ENDED_RUN_STATUSES = [
  'completed',
  'completed_with_failures',
  'failed',
  'rejected',
  'cancelled',
] as const;
export const runStatusSchema = z.enum(['running', 'waiting_approval', 'paused', ...ENDED_RUN_STATUSES]);
export type RunStatus = z.infer<typeof runStatusSchema>;
export type EndedRunStatus = (typeof ENDED_RUN_STATUSES)[number];

export const hasEnded = (status: RunStatus): status is EndedRunStatus =>
  (ENDED_RUN_STATUSES as readonly string[]).includes(status);

/** 400 steps on a prompt of 100,000 tokens, 90% of it cached, count as about 8 million. */
export const DEFAULT_BUDGET = { max_tokens: 10_000_000, max_delegations: 50, max_duration: '4h' } as const;

/** Providers charge about a tenth for input that they read from their cache. */
const CACHED_TOKENS_TO_ONE = 10;

/** What usage counts for against `max_tokens`. */
export const budgetTokens = ({ input_tokens, cached_tokens, output_tokens }: Usage): number =>
  input_tokens - cached_tokens + Math.ceil(cached_tokens / CACHED_TOKENS_TO_ONE) + output_tokens;

export const runSchema = z.object({
  id: z.string(),
  /** The team that was asked; `MANAGER_TEAM` for the Manager and for standalone workers. */
  team: z.string(),
  /** Tells that team from a deleted one that had its name. */
  team_uid: z.string().optional(),
  /** The top agent. */
  agent: z.string(),
  /** The top agent is a standalone worker, asked without the Manager. */
  standalone: z.boolean(),
  task: z.string(),
  conversation: z.string(),
  /** The conversation's key in storage: its name alone is unique only to one human and one top agent. */
  conversation_key: z.string(),
  /** The key of the conversation whose memory the run reads and adds to: usually its own. */
  memory_key: z.string(),
  /** The run before it in the conversation. */
  previous: z.string().nullable(),
  requester: principalSchema,
  /** The group chat in which it was asked. */
  group: z.string().optional(),
  /** The chat that asked, and how it wants to hear of progress. */
  reply_to: z.object({ chat: z.string(), progress: z.enum(['direct', 'leader', 'off']) }).optional(),
  /** No chat asked for it, and none followed a team's work when it began. */
  unheard: z.boolean().optional(),
  /** `waiting_approval` is never stored: it is derived from what the run is waiting on. */
  status: runStatusSchema.exclude(['waiting_approval']),
  reason: z.string().nullable(),
  answer: z.string().nullable(),
  budget: budgetSchema,
  require_plan_approval: z.boolean(),
  scripted: z.boolean(),
  trace: z.object({ trace_id: z.string(), span_id: z.string(), sampled: z.boolean() }),
  /** Set once it has gone on after an end. Its files reached its conversation up to `saved_version`. */
  retried: z
    .object({ at: z.iso.datetime(), times: z.number(), saved_version: z.number().nullable() })
    .optional(),
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
});
export type Run = z.infer<typeof runSchema>;

export const storedTeamSchema = teamSchema.extend({
  uid: z.string().optional(),
  manager_caps: teamCapsSchema.optional(),
});

/** The definitions that a run fixed when it started, or was last retried: the team that was asked and, for the Manager, every other. */
export const snapshotSchema = z.object({
  teams: z.array(storedTeamSchema),
  /** The workers, teams and teammates that have been created since. */
  added: z.array(z.string()).optional(),
  skills: z.array(teamSkillsSchema).optional(),
  repository: repositorySourceSchema.optional(),
  /** The credentials in the repository's key files, as one sealed JSON list, for every service to mask. */
  committed_keys: z.string().optional(),
  /** A task that the human put on the board. The top agent's first step is to delegate it, with no model call. */
  first_task: taskOrderSchema.optional(),
  /** The asked team came with the request, and declared these providers itself. No applied team of its name is it. */
  from_file: z.object({ providers: z.array(z.string()) }).optional(),
  /** What the request chose beside the team. Without it, the run's definitions cannot be looked up again for a retry. */
  asked: z.object({ model: z.string().optional(), profile: z.enum(PROFILES).optional() }).optional(),
  /** In an evaluation's trial, the team for which no deliverable is looked for and no check is run. */
  unchecked_team: z.string().optional(),
  /** The run whose recording this one plays. */
  replay_of: z.string().optional(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

/** The actor of a run's top agent. Every other actor belongs to a task. */
export const TOP_ACTOR = 'top';

/** The record of a run, or a note that an agent made during it. A note has `noted_by`, and its text is `outcome`. */
export const memoryEntrySchema = z.object({
  run_id: z.string(),
  conversation: z.string(),
  at: z.iso.datetime(),
  status: runStatusSchema.optional(),
  task: z.string(),
  outcome: z.string(),
  noted_by: z.string().optional(),
  /** Set by a correction. Until then, an entry's id follows from its text. */
  id: z.string().optional(),
  corrected: z.object({ by: z.string(), at: z.iso.datetime() }).optional(),
  /** The person or group whose run it was. */
  asker: z.string().optional(),
  /** The Manager's team, if it was the Manager's run in which this team had a part. */
  through: z.object({ team: z.string(), team_uid: z.string().optional() }).optional(),
});
export type MemoryEntry = z.infer<typeof memoryEntrySchema>;
