import * as z from 'zod';
import { taskViewSchema } from './board';
import { causeSchema, spentCapSchema } from './causes';
import { costSchema } from './cost';
import { packedRepositorySchema, runGitSchema } from './git';
import { namedRepositorySchema } from './named-repository';
import { profileChoiceSchema } from './profile';
import { runStatusSchema } from './run';
import { budgetSchema, teamSchema } from './team';
import { usageSchema } from './transcript';
import { TROUBLE_KINDS, troubleSourceSchema } from './trouble';

export const MAX_TASK_CHARS = 200_000;

const words = z.string().max(MAX_TASK_CHARS).regex(/\S/, 'must not be blank');

export const attachmentSchema = z.strictObject({
  path: z.string(),
  content: z.string().optional(),
  encoding: z.enum(['utf8', 'base64']).optional(),
  /** In a multipart request, the name of the part that holds its content. */
  part: z.string().optional(),
  executable: z.boolean().optional(),
  /** Its permissions, such as 384 for 0600. They take the place of `executable`. */
  mode: z.number().int().min(0).max(0o777).optional(),
  /** Makes it a link to this path. */
  link: z.string().min(1).max(1024).optional(),
});

export type Attachment = z.infer<typeof attachmentSchema>;

export const MAX_ATTACHMENTS = 100_000;
export const MAX_ATTACHMENT_BYTES = 8 * 2 ** 30;
export const MAX_ATTACHED_BYTES = 16 * 2 ** 30;

export const runRequestSchema = z.strictObject({
  task: words,
  team: z.string().optional(),
  /** A standalone worker, to be asked without the Manager. */
  agent: z.string().optional(),
  /** A team for this run alone, in place of an applied one. For administrators. */
  definition: teamSchema.optional(),
  /** What `convoke eval` sends for a trial. It goes with `definition`, and with no conversation or repository. */
  evaluation: z.strictObject({ unchecked: z.boolean() }).optional(),
  /** For the built-in team `auto`. */
  profile: profileChoiceSchema.optional(),
  /** Overrides every agent's model. */
  model: z.string().max(200).optional(),
  conversation: z.string().min(1).max(500).optional(),
  /** Another of the caller's conversations, whose memory the run uses without its history or files. */
  memory_of: z.string().min(1).max(500).optional(),
  budget: budgetSchema.optional(),
  require_plan_approval: z.boolean().optional(),
  attachments: z.array(attachmentSchema).max(MAX_ATTACHMENTS).optional(),
  repository: z
    .union([
      /** In a multipart request: `part` holds a git pack of the commit, with any amount of its history. */
      z.strictObject({ ...packedRepositorySchema.shape, part: z.string() }),
      /** For administrators. */
      namedRepositorySchema,
    ])
    .optional(),
});
export type RunRequest = z.infer<typeof runRequestSchema>;

/** `to` names an agent or a task; without it the message goes to the top agent. */
export const messageRequestSchema = z.strictObject({ text: words, to: z.string().optional() });

export const waitSchema = z.object({
  kind: z.enum(['approval', 'question', 'budget', 'resume', ...TROUBLE_KINDS]),
  /** The approval's id. */
  id: z.string().nullable(),
  agent: z.string().nullable(),
  description: z.string(),
  /** For trouble that can pass: when the agent first met it. */
  since: z.iso.datetime().optional(),
  next_try_at: z.iso.datetime().optional(),
  source: troubleSourceSchema.optional(),
  /** The team of the agent that has the trouble, and its actor. A task's actors are named `<task>.<…>`. */
  team: z.string().optional(),
  actor: z.string().optional(),
  /** For `budget`. */
  cap: spentCapSchema.optional(),
});

export const runViewSchema = z.object({
  id: z.string(),
  team: z.string().nullable(),
  agent: z.string(),
  task: z.string(),
  conversation: z.string(),
  /** Its id under `/v1/conversations`. */
  conversation_id: z.string(),
  /** The run before it in the conversation. */
  previous_run: z.string().optional(),
  requested_by: z.string(),
  status: runStatusSchema,
  reason: z.string().nullable(),
  cause: causeSchema.optional(),
  waiting_on: z.array(waitSchema),
  answer: z.string().nullable(),
  branch: z.string().nullable(),
  git: runGitSchema.nullable(),
  trace_id: z.string(),
  /** A scripted model wrote some or all of the replies. */
  scripted: z.boolean(),
  usage: usageSchema.extend(costSchema.shape),
  budget: budgetSchema,
  tasks: z.array(taskViewSchema),
  created_at: z.iso.datetime(),
  ended_at: z.iso.datetime().nullable(),
});
export type RunView = z.infer<typeof runViewSchema>;

/**
 * Sent between a run's events to a client that is attached. `quiet` says that nothing will happen unaided, and
 * `stalled` that nothing will before the next try of an agent that waits for trouble to pass.
 */
export type RunStanding = Pick<RunView, 'status' | 'waiting_on'> & { quiet: boolean; stalled?: boolean };

export const fileViewSchema = z.object({
  path: z.string(),
  size: z.number(),
  sha256: z.string().nullable(),
  executable: z.boolean(),
  /** Its permissions, unless they are 0644, or 0755 for an executable file. */
  mode: z.number().optional(),
  /** Where it points, if it is a link. */
  link: z.string().nullable(),
});
export type FileView = z.infer<typeof fileViewSchema>;

/** A folder that a command left empty, or gave other permissions than 0755. */
export const folderViewSchema = z.object({ path: z.string(), mode: z.number() });
export type FolderView = z.infer<typeof folderViewSchema>;
