import { z } from 'zod';

const cached = { cache_control: z.strictObject({ type: z.literal('ephemeral') }).optional() };
const text = z.strictObject({ type: z.literal('text'), text: z.string().regex(/\S/), ...cached });

const toolResult = z
  .looseObject({
    type: z.literal('tool_result'),
    content: z.union([
      z.string(),
      z.array(text).transform((parts) => parts.map((part) => part.text).join('\n')),
    ]),
    is_error: z.boolean().optional(),
  })
  .transform(({ is_error, ...block }) => block);

const message = z
  .looseObject({
    role: z.string(),
    content: z.union([
      z.string().transform((whole) => [{ type: 'text', text: whole }]),
      z.array(z.union([toolResult, z.unknown()])),
    ]),
  })
  .transform(({ role, ...rest }) => ({ ...rest, role: role === 'system' ? 'user' : role }));

/** What else Anthropic's Messages API accepts, rewritten as Convoke would send it. The rest is left to the strict schema. */
export const widerMessages = z
  .looseObject({
    messages: z.array(message),
    tools: z
      .array(
        z
          .looseObject({ eager_input_streaming: z.boolean().optional() })
          .transform(({ eager_input_streaming, ...tool }) => tool),
      )
      .optional(),
    tool_choice: z.strictObject({ type: z.enum(['auto', 'any', 'none']) }).optional(),
    metadata: z.strictObject({ user_id: z.string() }).optional(),
  })
  .transform(({ tool_choice, metadata, ...rest }) => rest);
