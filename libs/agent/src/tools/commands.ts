import { reachesNetwork, type NetworkGrant } from '@convoke/contracts';
import { z } from 'zod';
import { commandsAreConfined, declareTool } from './tool';

/** Linux takes 128 KB in one argument. */
const MAX_COMMAND_CHARS = 32_000;

const commandSchema = z.object({
  command: z
    .string()
    .min(1)
    .max(MAX_COMMAND_CHARS)
    .refine((text) => !text.includes('\0'), 'cannot hold a NUL character'),
  timeout_seconds: z.number().nonnegative().optional(),
  background: z
    .boolean()
    .optional()
    .describe('For a server: returns an id at once, and lives until your task ends'),
});
const askingSchema = commandSchema
  .extend({
    network: z
      .boolean()
      .optional()
      .describe('Asks a human to let this one command reach the network. It cannot commit'),
  })
  .refine(({ network, background }) => !(network && background), {
    path: ['network'],
    message: 'a background command cannot have it',
  });
export type CommandArguments = z.infer<typeof askingSchema>;
const id = z.string().trim().toLowerCase();

const BY_GRANT = { effect: 'write', roles: ['worker', 'reviewer'], grant: 'run_command' } as const;

const kindOf = (grant: NetworkGrant) => (Array.isArray(grant) ? reachesNetwork(grant) && 'list' : grant);

const runCommand = (network: ReturnType<typeof kindOf>, aboutNetwork: string) =>
  declareTool<CommandArguments>({
    name: 'run_command',
    description: `Run a shell command in the workspace.${aboutNetwork}`,
    schema: network === 'ask' ? askingSchema : commandSchema,
    ...BY_GRANT,
    when: ({ agent }) => kindOf(agent.network) === network,
    repeatable: false,
    isConfined: (args, identity) => !args.network && commandsAreConfined(identity),
    asks: (args) => (args.network ? { kind: 'tool', arguments: args } : undefined),
  });

/** One for each setting of an agent's `network`. */
export const RUN_COMMAND = [
  runCommand(true, ''),
  runCommand(false, ' There is no network, but for localhost.'),
  runCommand('ask', ' There is no network, but for localhost, unless you ask for it.'),
  runCommand('list', ' It reaches only the hosts that you were granted, through the proxy in HTTPS_PROXY.'),
];

export const READ_PROCESS = declareTool({
  name: 'read_process',
  description: "Read a background command's status and new output.",
  schema: z.object({
    id,
    wait_seconds: z.number().nonnegative().optional().describe('Wait this long for it to end'),
  }),
  ...BY_GRANT,
  dispensable: true,
  repeatable: true,
  isConfined: (_, identity) => commandsAreConfined(identity),
});

export const STOP_PROCESS = declareTool({
  name: 'stop_process',
  description: 'Stop a background command, and all that it started.',
  schema: z.object({ id }),
  ...BY_GRANT,
  dispensable: true,
  repeatable: true,
});

export const COMMAND_TOOLS = [...RUN_COMMAND, READ_PROCESS, STOP_PROCESS];
