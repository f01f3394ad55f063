import * as z from 'zod';
import { budgetSchema } from './team';

/** The limit that has paused a run. `team` is null for the run's own budget. */
export const spentCapSchema = z.object({
  team: z.string().nullable(),
  /** Set if the cap is that of this agent of the team. */
  agent: z.string().optional(),
  period: z.enum(['run', 'daily', 'monthly']),
  limit: budgetSchema.keyof(),
  /** A duration, or else a number. */
  value: z.union([z.number(), z.string()]),
  /** The cap has been raised or removed since, so that a resume is enough. */
  lifted: z.boolean().optional(),
});
export type SpentCap = z.infer<typeof spentCapSchema>;

/** A higher value for one of a team's caps, or with `agent` of that agent's. */
export const raisedCapSchema = z
  .strictObject({
    team: z.string().min(1).max(100),
    agent: z.string().min(1).max(100).optional(),
    period: z.enum(['daily', 'monthly']),
    limit: z.enum(['max_tokens', 'max_cost_usd']),
    value: z.number().positive(),
  })
  .superRefine(({ limit, value }, context) => {
    for (const issue of budgetSchema.shape[limit].safeParse(value).error?.issues ?? [])
      context.addIssue({ ...issue, path: ['value'] });
  });
export type RaisedCap = z.infer<typeof raisedCapSchema>;

/** Why a run has fallen short. Only `stopped_agent` and `tasks` are also said of a live one. */
export const causeSchema = z.object({
  kind: z.enum([
    'model',
    'repository',
    'stopped_agent',
    'tasks',
    'delivery',
    'cancelled',
    'rejected',
    'other',
  ]),
  /** The agent that is stopped, or whose model failed. */
  agent: z.object({ name: z.string(), team: z.string() }).optional(),
  /** The stored team whose own repository cannot be used. */
  team: z.string().optional(),
  /** Its conversation has gone on with this run, so it can no longer be retried. */
  superseded_by: z.string().optional(),
});
export type Cause = z.infer<typeof causeSchema>;
