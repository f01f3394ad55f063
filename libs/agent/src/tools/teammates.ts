import { mergeStrategySchema } from '@convoke/contracts';
import { z } from 'zod';
import { defineTool, type Identity, type Tool } from './tool';

const name = z.string().trim().min(1).max(100);
const note = z.string().max(10_000).optional();
const flag = z.union([z.boolean(), z.stringbool()]);
const strategy = z
  .string()
  .toLowerCase()
  .pipe(mergeStrategySchema)
  .default('manual')
  .describe(
    'On a conflict: manual has the teammate resolve it; theirs or auto take its side; ours keeps the main side',
  );

const FOR_LEADS = {
  roles: ['lead'],
  when: ({ snapshot }: Identity) => snapshot.repository !== undefined,
} as const;

export const TEAMMATE_TOOLS: Tool[] = [
  defineTool({
    name: 'spawn_teammate',
    description:
      'Start a teammate with its own git worktree and branch. It works on the prompt, and then on the tasks you give it.',
    schema: z.object({
      name: name.regex(
        /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _-]{0,39}$/u,
        'use up to 40 letters, digits, spaces, - and _',
      ),
      prompt: z.string().trim().min(1).max(50_000),
      role: z.string().trim().max(100).optional(),
      require_plan_approval: flag.default(false),
    }),
    effect: 'write',
    ...FOR_LEADS,
    alone: true,
    command: (args) => ({ type: 'spawn', ...args }),
  }),
  defineTool({
    name: 'approve_plan',
    description: "Approve a teammate's plan, or send it back.",
    schema: z.object({ target_id: name, approved: flag, feedback: note }),
    effect: 'write',
    ...FOR_LEADS,
    command: ({ target_id, ...verdict }) => ({ type: 'judge plan', teammate: target_id, ...verdict }),
  }),
  defineTool({
    name: 'merge_teammate_work',
    description: "Merge a finished teammate's work into the run's branch.",
    schema: z.object({ name, strategy }),
    effect: 'write',
    ...FOR_LEADS,
    alone: true,
    command: (args) => ({ type: 'merge', teammate: args.name, strategy: args.strategy }),
  }),
  defineTool({
    name: 'merge_all_teammate_work',
    description: "Merge every teammate's work, up to the first conflict.",
    schema: z.object({ strategy }),
    effect: 'write',
    ...FOR_LEADS,
    alone: true,
    command: (args) => ({ type: 'merge', ...args }),
  }),
  defineTool({
    name: 'abort_merge',
    description: 'Give up a merge that has a conflict.',
    schema: z.object({ name: name.optional() }),
    effect: 'write',
    ...FOR_LEADS,
    alone: true,
    command: (args) => ({ type: 'abort merge', teammate: args.name }),
  }),
  defineTool({
    name: 'shutdown_teammate',
    description: 'Stop a teammate now. Its work stays, and can still be merged.',
    schema: z.object({ target_id: name, reason: note }),
    effect: 'write',
    ...FOR_LEADS,
    command: ({ target_id, reason }) => ({ type: 'shut down', teammate: target_id, reason }),
  }),
  defineTool({
    name: 'cleanup_team',
    description: 'Shut down idle teammates and remove their worktrees.',
    schema: z.object({ force: flag.default(false).describe('Set unmerged work aside under a recovery ref') }),
    effect: 'write',
    ...FOR_LEADS,
    alone: true,
    command: (args) => ({ type: 'clean up', ...args }),
  }),
];
