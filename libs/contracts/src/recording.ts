import * as z from 'zod';
import { MAX_TASK_CHARS } from './api';
import { runEventSchema } from './events';
import { runSchema, snapshotSchema } from './run';
import { teamSchema } from './team';
import { messageSchema } from './transcript';

export const MAX_RECORDING_BYTES = 30 * 2 ** 20;
export const MAX_RECORDED_EVENTS = 50_000;
/**
 * That of the runs which this release starts. In a run of version 1, the runtime worded its results otherwise, took
 * arguments and edits literally, and ran no lead's check.
 */
export const RECORDING_VERSION = 2;

/** What a path holds; `null` deletes it. `sha256` names one of the recording's contents. */
const writeSchema = z.tuple([
  z.string(),
  z
    .union([
      z.object({ sha256: z.string(), executable: z.boolean().optional(), mode: z.int().optional() }),
      z.object({ link: z.string() }),
    ])
    .nullable(),
]);
export type RecordedWrite = z.infer<typeof writeSchema>;

/** All that it takes to play a run again, with no model and no tool. */
export const recordingSchema = z.object({
  format: z.literal('convoke-recording'),
  version: z.literal([1, RECORDING_VERSION]),
  run: runSchema,
  snapshot: snapshotSchema,
  /** What the top agent was told before its first reply. */
  opening: z.array(messageSchema),
  /** By version of the workspace: at 0 what the run began with, then what each call changed. */
  writes: z.record(z.string(), z.array(writeSchema)),
  /** In base64. */
  contents: z.record(z.string(), z.base64()),
  events: z.array(runEventSchema).max(MAX_RECORDED_EVENTS),
});
export type Recording = z.infer<typeof recordingSchema>;

export const replayRequestSchema = z.strictObject({
  recording: recordingSchema,
  /** In place of the recorded team of its name. */
  definition: teamSchema.optional(),
});

export const forkRequestSchema = z.strictObject({
  /** The first step that is taken anew. */
  step: z.number().int().positive(),
  definition: teamSchema.optional(),
  model: z.string().max(200).optional(),
  /** A new goal for the agent that took that step. */
  prompt: z.string().max(50_000).optional(),
  /** A human's message to that agent. */
  note: z.string().max(MAX_TASK_CHARS).regex(/\S/, 'must not be blank').optional(),
});
export type ForkRequest = z.infer<typeof forkRequestSchema>;
