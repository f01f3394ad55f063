import * as z from 'zod';
import { approvalTermsSchema } from './team';

export const approvalStatusSchema = z.enum([
  'pending',
  'approved',
  'rejected',
  'changes_requested',
  'answered',
  'expired',
  'cancelled',
]);
export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;

/** The name by which a run's pending final answer can be addressed, whatever its revision. */
export const OUTBOUND_MESSAGE_ALIAS = 'approval-outbound-message';

/** The `tool` of the approval that gives a team's `setup` the network. No agent has a tool of this name. */
export const SETUP_TOOL = 'setup';
/** In a lead's `metadata`: names the project for which that approval is remembered. */
export const PROJECT_KEY = 'convoke_project';

export const approvalRequestSchema = z.object({
  id: z.string(),
  /** `repeat` asks whether to run again an approved call whose outcome was lost. */
  kind: z.enum(['tool', 'message', 'plan', 'gate', 'question', 'repeat', 'git', 'skill']),
  team: z.string(),
  agent: z.string(),
  /** The agent is neither a lead nor the Manager, so a human whose reach lists it may decide. */
  by_worker: z.boolean(),
  actor: z.string(),
  call_id: z.string(),
  tool: z.string(),
  /** Exactly what will happen. */
  arguments: z.record(z.string(), z.unknown()),
  /** The command is the check of the agent's task, which the runtime runs on what was handed in. */
  is_check: z.literal(true).optional(),
  terms: approvalTermsSchema,
  /** The team file says `approval_mode: auto`. */
  auto: z.boolean(),
  /** The approval whose requested changes this one answers. */
  revises: z.string().nullable(),
});
export type ApprovalRequest = z.infer<typeof approvalRequestSchema>;

export const asksForSetupNetwork = ({ kind, tool }: Pick<ApprovalRequest, 'kind' | 'tool'>): boolean =>
  kind === 'tool' && tool === SETUP_TOOL;

export const verdictSchema = z.enum(['approve', 'reject', 'request_changes', 'answer']);
export type Verdict = z.infer<typeof verdictSchema>;

export const approvalSchema = approvalRequestSchema.extend({
  run_id: z.string(),
  status: approvalStatusSchema,
  decisions: z.array(
    z.object({
      by: z.string(),
      by_id: z.string().optional(),
      verdict: verdictSchema,
      note: z.string().nullable(),
      at: z.iso.datetime(),
    }),
  ),
  created_at: z.iso.datetime(),
  expires_at: z.iso.datetime().nullable(),
  decided_at: z.iso.datetime().nullable(),
});
export type Approval = z.infer<typeof approvalSchema>;
