import * as z from 'zod';
import { mergeStrategySchema } from './git';

export const taskStatusSchema = z.enum([
  'pending',
  'assigned',
  'in_progress',
  'in_review',
  'blocked',
  'completed',
  'failed',
  'cancelled',
]);
export type TaskStatus = z.infer<typeof taskStatusSchema>;

export const taskHasEnded = (status: TaskStatus): boolean =>
  status === 'completed' || status === 'failed' || status === 'cancelled';

/** One thing that the runtime saw when it judged a submission. */
export const evidenceSchema = z.object({
  attempt: z.number(),
  kind: z.enum(['conflicts', 'deliverables', 'check', 'review']),
  passed: z.boolean(),
  detail: z.string(),
  /** The version of the workspace that was judged. */
  version: z.number(),
});
export type Evidence = z.infer<typeof evidenceSchema>;

export const taskViewSchema = z.object({
  id: z.string(),
  title: z.string(),
  /** The task that this one was delegated under; null for the top agent's. */
  parent: z.string().nullable(),
  team: z.string(),
  assigned_to: z.string().nullable(),
  status: taskStatusSchema,
  reason: z.string().nullable(),
  dependencies: z.array(z.string()),
  acknowledged_at: z.iso.datetime().nullable(),
  result_path: z.string().nullable(),
  attempts: z.number(),
  evidence: z.array(evidenceSchema),
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
});
export type TaskView = z.infer<typeof taskViewSchema>;

export const taskOrderSchema = z.object({
  title: z.string(),
  description: z.string(),
  assignee: z.string().optional(),
  dependencies: z.array(z.string()).default([]),
  deliverables: z.array(z.string()).default([]),
  check: z.string().optional(),
  protected: z.array(z.string()).default([]),
  reviewer: z.string().optional(),
  /** An earlier task of the same assignee, whose history this one goes on with. */
  continues: z.string().optional(),
});
export type TaskOrder = z.infer<typeof taskOrderSchema>;

export const submissionSchema = z.object({
  result: z.string(),
  version: z.number(),
  /** The paths that the actor changed or deleted, as the run's root sees them. */
  files: z.array(z.string()),
  evidence: z.array(evidenceSchema.omit({ attempt: true })),
});
export type Submission = z.infer<typeof submissionSchema>;

/** What an actor can ask of the board. */
export const boardCommandSchema = z.discriminatedUnion('type', [
  /** With `wait`, the call's result is the task's. */
  z.object({ type: z.literal('create'), order: taskOrderSchema, wait: z.boolean() }),
  z.object({
    type: z.literal('update'),
    task: z.string(),
    /** Further tasks that get the same change, each by itself. */
    others: z.array(z.string()).optional(),
    status: taskStatusSchema.optional(),
    assignee: z.string().optional(),
    dependencies: z.array(z.string()).optional(),
    reason: z.string().optional(),
  }),
  z.object({ type: z.literal('claim'), task: z.string() }),
  z.object({ type: z.literal('message'), to: z.string(), text: z.string() }),
  z.object({ type: z.literal('broadcast'), text: z.string() }),
  z.object({ type: z.literal('wait'), timeout_ms: z.number().optional() }),
  z.object({ type: z.literal('acknowledge') }),
  z.object({ type: z.literal('block'), reason: z.string() }),
  z.object({ type: z.literal('submit'), submission: submissionSchema }),
  z.object({ type: z.literal('fail'), reason: z.string() }),
  z.object({
    type: z.literal('spawn'),
    name: z.string(),
    prompt: z.string(),
    role: z.string().optional(),
    require_plan_approval: z.boolean(),
  }),
  z.object({ type: z.literal('plan'), plan: z.string() }),
  z.object({
    type: z.literal('judge plan'),
    teammate: z.string(),
    approved: z.boolean(),
    feedback: z.string().optional(),
  }),
  z.object({ type: z.literal('shut down'), teammate: z.string(), reason: z.string().optional() }),
  /** Without `teammate`, these two are for all. */
  z.object({ type: z.literal('merge'), teammate: z.string().optional(), strategy: mergeStrategySchema }),
  z.object({ type: z.literal('abort merge'), teammate: z.string().optional() }),
  z.object({ type: z.literal('clean up'), force: z.boolean() }),
]);
export type BoardCommand = z.infer<typeof boardCommandSchema>;

/** Whether a command takes one of the run's delegations. */
export const makesTask = ({ type }: BoardCommand): boolean => type === 'create' || type === 'spawn';
