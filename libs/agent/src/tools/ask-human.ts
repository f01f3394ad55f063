import { z } from 'zod';
import { defineTool, EVERY_ROLE } from './tool';

export const askHuman = defineTool({
  name: 'ask_human',
  description: 'Ask the human a question that you cannot settle yourself, and wait for the answer.',
  schema: z.object({ question: z.string().trim().min(1) }),
  effect: 'read',
  roles: EVERY_ROLE,
  repeatable: true,
  asks: ({ question }) => ({ kind: 'question', arguments: { question } }),
  run: (_, { note }) => Promise.resolve({ output: `The human answered: ${note}` }),
});
