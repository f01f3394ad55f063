import * as z from 'zod';

/** One line of an agent's own list of things to do. */
export const todoSchema = z.object({ text: z.string(), status: z.enum(['pending', 'in_progress', 'done']) });
export type Todo = z.infer<typeof todoSchema>;
