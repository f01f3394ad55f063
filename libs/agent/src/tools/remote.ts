import { z } from 'zod';
import { declareTool, type Identity } from './tool';

const FOR_REMOTE = {
  roles: ['worker', 'reviewer'],
  when: ({ agent }: Identity) => Boolean(agent.a2a),
} as const;

/** Sending and waiting are two calls, so that after a crash the task is waited for again and never sent again. */
export const SEND_REMOTE = declareTool({
  name: 'a2a_send',
  description: 'Send a message to the remote agent.',
  schema: z.object({ text: z.string(), task_id: z.string().optional(), context_id: z.string().optional() }),
  effect: 'write',
  ...FOR_REMOTE,
  repeatable: false,
});

export const AWAIT_REMOTE = declareTool({
  name: 'a2a_wait',
  description: "Wait for the remote agent's task.",
  schema: z.object({ task_id: z.string() }),
  effect: 'read',
  ...FOR_REMOTE,
  repeatable: true,
});

export const REMOTE_TOOLS = [SEND_REMOTE, AWAIT_REMOTE];
