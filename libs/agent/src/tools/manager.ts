import { z } from 'zod';
import { declareTool, type Identity } from './tool';

const name = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u, 'use only letters, digits, - and _');
const member = z.object({
  name,
  role: name.optional(),
  goal: z.string().max(10_000).describe('Its standing instructions'),
  allowed_tools: z
    .array(z.string().min(1).max(100))
    .max(50)
    .optional()
    .describe('Beyond the file tools, such as run_command. It gets those that you may pass on'),
});

const FOR_ADMINISTRATORS = {
  effect: 'write',
  roles: ['manager'],
  when: ({ run }: Identity) => run.requester.role === 'admin',
  repeatable: true,
} as const;

export const CREATE_WORKER = declareTool({
  name: 'create_worker',
  description: 'Create a standalone worker that lasts beyond this run. Only when the human asks for one.',
  schema: member,
  ...FOR_ADMINISTRATORS,
});

export const CREATE_TEAM = declareTool({
  name: 'create_team',
  description: 'Create a team that lasts beyond this run. It gets a lead. Only when the human asks for one.',
  schema: z.object({ name, description: z.string().max(10_000), members: z.array(member).min(1).max(50) }),
  ...FOR_ADMINISTRATORS,
});

export const INSTALL_SKILL = declareTool({
  name: 'install_skill',
  description:
    'Check a skill in an attached ZIP, and install it on a worker for good. Only when the human asks for it.',
  schema: z.object({
    path: z.string().describe('The ZIP in the workspace'),
    agent: z.string().describe('The worker that gets it'),
    team: z.string().optional(),
  }),
  ...FOR_ADMINISTRATORS,
});

export const MANAGER_TOOLS = [CREATE_WORKER, CREATE_TEAM, INSTALL_SKILL];
