import * as z from 'zod';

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

/** `fields` are the provider's own. A part that is a call stands for the next of the message's calls. */
const nativePartSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reasoning'), fields: extraSchema }),
  z.object({ type: z.literal('text'), text: z.string(), fields: extraSchema.optional() }),
  z.object({ type: z.literal('call'), fields: extraSchema.optional() }),
]);
export type NativePart = z.infer<typeof nativePartSchema>;

/** A reply in the order in which a vendor's own API gave it, with the reasoning that its model wants back. */
const nativeReplySchema = z.object({
  /** The API and the model that can read it. */
  author: z.string(),
  parts: z.array(nativePartSchema),
  /** About how much of the context its reasoning takes. */
  reasoning_tokens: z.number(),
  /** A digest of the prompt, if its reasoning is valid after that prompt alone. */
  prefix: z.string().optional(),
  /** The server refused the reasoning of the replies before it. */
  afresh: z.boolean().optional(),
});
export type NativeReply = z.infer<typeof nativeReplySchema>;

export const assistantMessageSchema = z.object({
  role: z.literal('assistant'),
  text: z.string(),
  calls: z.array(toolCallSchema),
  /** The name of the provider that wrote it. */
  provider: z.string().optional(),
  /** The model that can read its `extra` fields, and those of its calls. */
  model: z.string().optional(),
  extra: extraSchema.optional(),
  native: nativeReplySchema.optional(),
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
  /** Includes the tokens that were read from a cache, and those written to one. */
  input_tokens: z.number(),
  cached_tokens: z.number(),
  cache_write_tokens: z.number().optional(),
  output_tokens: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;
