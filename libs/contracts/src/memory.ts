import * as z from 'zod';
import { memoryEntrySchema } from './run';

export const memoryViewSchema = memoryEntrySchema.omit({ asker: true, through: true }).extend({
  id: z.string(),
  etag: z.string(),
  /** Whether the caller may correct and delete it. */
  editable: z.boolean(),
});
export type MemoryView = z.infer<typeof memoryViewSchema>;

/** A note's text is its `outcome`. */
export const memoryCorrectionSchema = z.strictObject({
  task: z.string().trim().min(1).max(600).optional(),
  outcome: z.string().trim().min(1).max(1000),
});
export type MemoryCorrection = z.infer<typeof memoryCorrectionSchema>;
