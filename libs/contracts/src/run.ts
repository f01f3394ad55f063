import { z } from 'zod';
import { taskOrderSchema } from './board';
import { repositorySourceSchema } from './git';
import { principalSchema } from './human';
import { teamSkillsSchema } from './skill';
import { budgetSchema, teamSchema } from './team';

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

export const DEFAULT_BUDGET = { max_tokens: 2_000_000, max_delegations: 50, max_duration: '2h' } as const;

export const runSchema = z.object({
  id: z.string(),
  /** The team that was asked; `MANAGER_TEAM` for the Manager and for standalone workers. */
  team: z.string(),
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
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
});
export type Run = z.infer<typeof runSchema>;

/** The definitions that a run fixed when it started: the team that was asked and, for the Manager, every other. */
export const snapshotSchema = z.object({
  teams: z.array(teamSchema),
  /** The workers, teams and teammates that have been created since. */
  added: z.array(z.string()).optional(),
  skills: z.array(teamSkillsSchema).optional(),
  repository: repositorySourceSchema.optional(),
  /** A task that the human put on the board. The top agent's first step is to delegate it, with no model call. */
  first_task: taskOrderSchema.optional(),
  /** The run whose recording this one plays. */
  replay_of: z.string().optional(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

/** The actor of a run's top agent. Every other actor belongs to a task. */
export const TOP_ACTOR = 'top';

export const memoryEntrySchema = z.object({
  run_id: z.string(),
  conversation: z.string(),
  at: z.iso.datetime(),
  status: runStatusSchema,
  task: z.string(),
  outcome: z.string(),
});
export type MemoryEntry = z.infer<typeof memoryEntrySchema>;
