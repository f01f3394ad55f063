import * as z from 'zod';
import { MAX_TASK_CHARS, runRequestSchema } from './api';
import { raisedCapSchema } from './causes';
import { channelSchema } from './channel';
import { humanSchema } from './human';
import { ssoLinkRequestSchema } from './people';
import { budgetSchema, teamCapsSchema, teamSchema } from './team';

const note = z.string().max(MAX_TASK_CHARS).nullish();
export const noteSchema = z.strictObject({ note }).default({});
export const rejectionSchema = z.strictObject({ note, stop: z.boolean().optional() }).default({});
export const answerSchema = z.strictObject({ text: z.string().trim().min(1).max(MAX_TASK_CHARS) });

export const resumeSchema = z
  .strictObject({
    budget: budgetSchema.optional(),
    team_caps: teamCapsSchema.optional(),
    /** Raises a cap for the team, and not for this run alone. */
    cap: raisedCapSchema.optional(),
    definition: teamSchema.optional(),
  })
  .default({});

export const retrySchema = z
  .strictObject({
    task: z.string().min(1).max(100).optional(),
    budget: budgetSchema.optional(),
    definition: runRequestSchema.shape.definition,
    model: runRequestSchema.shape.model,
  })
  .default({});

const { role, reach, identities } = humanSchema.shape;
export const humanChangesSchema = z
  .strictObject({
    role: role.unwrap(),
    reach: reach.unwrap(),
    identities: identities.unwrap(),
    sso: ssoLinkRequestSchema.nullable(),
  })
  .partial();

/** Without `channels`, a route takes those that it knows. */
export const channelListSchema = z
  .strictObject({ channels: z.array(channelSchema).max(50).optional() })
  .default({});

export const pairingRequestSchema = z
  .strictObject({
    human: humanSchema.shape.name.optional(),
    role: z.enum(['viewer', 'operator']).default('operator'),
  })
  .prefault({});
