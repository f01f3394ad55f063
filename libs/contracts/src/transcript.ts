import { z } from 'zod';

const extraSchema = z.record(z.string(), z.unknown());

export const toolCallSchema = z.object({
  /** Convoke's own id, unique in the transcript: providers omit and repeat theirs. */
  id: z.string(),
  name: z.string(),
  /** Exactly as the model wrote them, which need not be JSON. */
  arguments: z.string(),
  /** The provider's own fields, echoed to that provider alone. */
  extra: extraSchema.optional(),
});
export type ToolCall = z.infer<typeof toolCallSchema>;

export const assistantMessageSchema = z.object({
  role: z.literal('assistant'),
  text: z.string(),
  calls: z.array(toolCallSchema),
  /** The name of the provider that wrote it. */
  provider: z.string().optional(),
  extra: extraSchema.optional(),
});
export type AssistantMessage = z.infer<typeof assistantMessageSchema>;

export const imageSchema = z.object({ blob: z.string(), media_type: z.string() });
export type Image = z.infer<typeof imageSchema>;

export const messageSchema = z.discriminatedUnion('role', [
  z.object({
    role: z.literal('user'),
    text: z.string(),
    /** A pinned message outlives compaction: the task, and what a human said. */
    pinned: z.boolean().optional(),
    images: z.array(imageSchema).optional(),
  }),
  assistantMessageSchema,
  z.object({ role: z.literal('tool'), call_id: z.string(), text: z.string() }),
]);
export type Message = z.infer<typeof messageSchema>;

export const usageSchema = z.object({
  /** Includes the cached tokens. */
  input_tokens: z.number(),
  cached_tokens: z.number(),
  output_tokens: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;
