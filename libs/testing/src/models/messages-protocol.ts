import { z } from 'zod';
import { chatRequestSchema, flatSchema, toolName, type ChatRequest } from './chat-protocol';

const cached = { cache_control: z.strictObject({ type: z.literal('ephemeral') }).optional() };
const id = z.string().regex(/^[\w-]+$/);
const text = z.strictObject({ type: z.literal('text'), text: z.string().regex(/\S/), ...cached });

const userBlock = z.discriminatedUnion('type', [
  text,
  z.strictObject({
    type: z.literal('image'),
    source: z.strictObject({ type: z.literal('base64'), media_type: z.string(), data: z.base64() }),
    ...cached,
  }),
  z.strictObject({ type: z.literal('tool_result'), tool_use_id: id, content: z.string(), ...cached }),
]);
const assistantBlock = z.discriminatedUnion('type', [
  text,
  z.strictObject({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() }),
  z.strictObject({
    type: z.literal('tool_use'),
    id,
    name: toolName,
    input: z.record(z.string(), z.unknown()),
    ...cached,
  }),
]);

/** What Anthropic's Messages API accepts. */
export const messagesRequestSchema = z.strictObject({
  model: z.string().min(1),
  max_tokens: z.int().positive(),
  stream: z.literal(true),
  system: z.array(text).min(1),
  tools: z
    .array(z.strictObject({ name: toolName, description: z.string(), input_schema: flatSchema, ...cached }))
    .optional(),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.strictObject({ role: z.literal('user'), content: z.array(userBlock).min(1) }),
      z.strictObject({ role: z.literal('assistant'), content: z.array(assistantBlock).min(1) }),
    ]),
  ),
  thinking: z
    .discriminatedUnion('type', [
      z.strictObject({ type: z.literal('enabled'), budget_tokens: z.int().min(1024) }),
      z.strictObject({ type: z.enum(['adaptive', 'disabled']) }),
    ])
    .optional(),
  output_config: z.strictObject({ effort: z.string() }).optional(),
  temperature: z.number().optional(),
});
export type MessagesRequest = z.infer<typeof messagesRequestSchema>;

/** Both APIs want each call answered at once, and before anything else is said, so this checks that too. */
export const messagesAsChat = ({
  model,
  max_tokens,
  system,
  tools,
  messages,
}: MessagesRequest): ChatRequest =>
  chatRequestSchema.parse({
    model,
    max_tokens,
    stream: true,
    stream_options: { include_usage: true },
    tools: tools?.map(({ name, description, input_schema: parameters }) => ({
      type: 'function',
      function: { name, description, parameters },
    })),
    messages: [
      { role: 'system', content: system.map((block) => block.text).join('\n') },
      ...messages.flatMap(({ role, content }): object[] =>
        role === 'user' ? content.map(userAsChat) : [assistantAsChat(content)],
      ),
    ],
  });

function userAsChat(block: z.infer<typeof userBlock>): object {
  if (block.type === 'tool_result')
    return { role: 'tool', tool_call_id: block.tool_use_id, content: block.content };
  if (block.type === 'text') return { role: 'user', content: block.text };
  const url = `data:${block.source.media_type};base64,${block.source.data}`;
  return { role: 'user', content: [{ type: 'image_url', image_url: { url } }] };
}

function assistantAsChat(blocks: z.infer<typeof assistantBlock>[]): object {
  const calls = blocks
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }));
  const content = blocks.map((block) => (block.type === 'text' ? block.text : '')).join('');
  return { role: 'assistant', content, ...(calls.length > 0 && { tool_calls: calls }) };
}
