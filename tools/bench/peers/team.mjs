// The same team for every peer.
import { z } from 'zod';

export const LEAD = 'You lead a team. Delegate the work, and sum it up.';
export const WORKER = 'Do the task with your tools.';

export const delegate = {
  name: 'delegate',
  description: 'Give a task to a teammate and get its result.',
  schema: z.object({ agent: z.string(), task: z.string() }),
};
export const listFiles = { name: 'list_files', description: 'List files.', schema: z.object({}) };
export const FILES = 'There are no files.';
