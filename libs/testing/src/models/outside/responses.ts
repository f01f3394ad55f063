import { z } from 'zod';
import { toolName } from '../chat-protocol';

const DEFAULT_MAX_OUTPUT_TOKENS = 128_000;

/** Stands for the id of reasoning that came back without one, which no other item can then be tied to. */
export const ANONYMOUS_REASONING = 'rs_anonymous';

const textOf = (type: 'input_text' | 'output_text') =>
  z.union([
    z.string(),
    z
      .array(z.strictObject({ type: z.literal(type), text: z.string() }))
      .transform((parts) => parts.map(({ text }) => text).join('\n')),
  ]);
const message = { type: z.literal('message').optional() };

const item = z.union([
  z
    .strictObject({
      ...message,
      role: z.enum(['system', 'developer', 'user']),
      content: textOf('input_text'),
    })
    .transform(({ content: text }) => ({ role: 'user', content: [{ type: 'input_text', text }] })),
  z
    .strictObject({
      ...message,
      role: z.literal('assistant'),
      content: textOf('output_text'),
      phase: z.enum(['commentary', 'final_answer']).optional(),
    })
    .transform(({ role, content }) => ({ role, content })),
  z
    .looseObject({ type: z.literal('function_call'), namespace: toolName })
    .transform(({ namespace, ...call }) => call),
  z
    .strictObject({
      type: z.literal('custom_tool_call'),
      call_id: z.string(),
      name: toolName,
      input: z.string(),
      status: z.literal('completed').optional(),
    })
    .transform(({ input, status, ...call }) => ({
      ...call,
      type: 'function_call',
      arguments: JSON.stringify({ input }),
    })),
  z
    .looseObject({
      type: z.enum(['function_call_output', 'custom_tool_call_output']),
      output: textOf('input_text'),
    })
    .transform((output) => ({ ...output, type: 'function_call_output' })),
  z
    .strictObject({
      type: z.literal('reasoning'),
      id: z.string().default(ANONYMOUS_REASONING),
      summary: z.array(z.unknown()),
      content: z.null().optional(),
      encrypted_content: z.string(),
    })
    .transform(({ content, ...reasoning }) => reasoning),
  z.unknown(),
]);

/** A tool in a namespace is listed as `NAMESPACE__NAME`. */
const tools = z.union([
  z
    .strictObject({
      type: z.literal('namespace'),
      name: toolName,
      description: z.string(),
      tools: z.array(z.looseObject({ name: toolName })).min(1),
    })
    .transform((space) => space.tools.map((tool) => ({ ...tool, name: `${space.name}__${tool.name}` }))),
  z
    .strictObject({
      type: z.literal('custom'),
      name: toolName,
      description: z.string(),
      format: z.strictObject({
        type: z.literal('grammar'),
        syntax: z.enum(['lark', 'regex']),
        definition: z.string(),
      }),
    })
    .transform(({ format, ...tool }) => [
      { ...tool, type: 'function', strict: false, parameters: { type: 'object', properties: {} } },
    ]),
  z.unknown().transform((tool) => [tool]),
]);

/** What else the Responses API accepts, rewritten as Convoke would send it. The rest is left to the strict schema. */
export const widerResponses = z
  .looseObject({
    instructions: z.string().default('None.'),
    input: z.array(item),
    tools: z
      .array(tools)
      .default([])
      .transform((lists) => lists.flat()),
    max_output_tokens: z.int().default(DEFAULT_MAX_OUTPUT_TOKENS),
    include: z
      .array(z.string())
      .transform((list) => (list.length > 0 ? list : undefined))
      .optional(),
    reasoning: z
      .strictObject({
        effort: z.string().optional(),
        summary: z.enum(['auto', 'concise', 'detailed']).optional(),
      })
      .nullish(),
    tool_choice: z.enum(['auto', 'none', 'required']).optional(),
    parallel_tool_calls: z.boolean().optional(),
    text: z.strictObject({ verbosity: z.enum(['low', 'medium', 'high']) }).optional(),
    client_metadata: z.record(z.string(), z.string()).optional(),
  })
  .transform(({ reasoning, tool_choice, parallel_tool_calls, text, client_metadata, ...rest }) => rest);
