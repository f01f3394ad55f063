import { z } from 'zod';

/** What else Chat Completions accepts, rewritten as Convoke would send it. The rest is left to the strict schema. */
export const widerChat = z
  .looseObject({
    tool_choice: z.enum(['auto', 'none', 'required']).optional(),
    parallel_tool_calls: z.boolean().optional(),
    top_p: z.number().min(0).max(1).optional(),
    verbosity: z.enum(['low', 'medium', 'high']).optional(),
    tools: z.array(z.unknown()).optional(),
  })
  .refine(({ tool_choice, tools }) => !tool_choice || tools, 'tool_choice is only allowed with tools')
  .transform(({ tool_choice, parallel_tool_calls, top_p, verbosity, ...rest }) => rest);
