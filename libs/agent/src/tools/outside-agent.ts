import { Problem, SAVE_CHANGES_TOOL, shellWord, type FileChange } from '@convoke/contracts';
import type { ToolDefinition } from '@convoke/models';
import { z } from 'zod';
import type { CommandArguments } from './commands';
import { definitionOf } from './definition';
import { FILE_TOOLS } from './files';
import { editFile } from './files/editing';
import {
  declareTool,
  defineTool,
  type Identity,
  type LocalTool,
  type Tool,
  type ToolContext,
  type ToolResult,
} from './tool';

const MAX_COMMAND_CHARS = 200_000;
const NOT_DONE = 'This was allowed, but your process had ended by then, so it was not done.';

/** Without `command`, the agent did not say what it would run. `network` comes only through the bridge. */
const commandSchema = z.object({
  command: z.string().max(MAX_COMMAND_CHARS).optional(),
  cwd: z.string().optional(),
  description: z.string().optional(),
  network: z.boolean().optional(),
});

/** The whole `content`, or `old` and `new`, as far as the agent said. */
const writeSchema = z.object({
  path: z.string().optional(),
  content: z.string().optional(),
  old: z.string().optional(),
  new: z.string().optional(),
  description: z.string().optional(),
});
export type WantedWrite = z.infer<typeof writeSchema>;

/** For changes that wait for a human: the team's rule by its index, and the blob that lists them. */
const saveSchema = z.object({
  files: z.array(z.string()),
  unasked: z.literal(true).optional(),
  diff: z.string().optional(),
  held: z.object({ tool: z.string(), rule: z.number(), blob: z.string() }).optional(),
});
export type SaveArguments = z.infer<typeof saveSchema>;

/** What these tools need of the agent's process. Each returns nothing if no request of it stands behind the call. */
export interface OutsideAgent {
  runCommand(context: ToolContext): Promise<ToolResult | undefined>;
  allowWrite(context: ToolContext, write: WantedWrite): boolean;
  changesOf(callId: string): ToolResult | undefined;
}

/** Undefined if its process is gone. */
type AgentNow = () => OutsideAgent | undefined;

/** Lets the agent run the command that it asked about. If it is gone by then, Convoke runs it. */
const permitCommand = (real: LocalTool<CommandArguments>, agent: AgentNow): Tool =>
  defineTool<z.infer<typeof commandSchema>>({
    ...real,
    schema: commandSchema,
    isDoneByAgent: true,
    isConfined: ({ network }, identity) => real.isConfined?.({ command: '', network }, identity) ?? false,
    asks: (args) => (args.network ? { kind: 'tool', arguments: args } : undefined),
    async run({ command, cwd, network }, context) {
      const byAgent = await agent()?.runCommand(context);
      if (byAgent) return byAgent;
      if (!command) return { output: NOT_DONE, failed: true };
      return real.run(
        { command: cwd ? `cd ${shellWord(cwd)} || exit\n${command}` : command, network },
        context,
      );
    },
  });

/** Lets the agent make the change that it asked about. If it is gone by then, Convoke makes it. */
const permitWrite = (real: LocalTool, agent: AgentNow): Tool =>
  defineTool<WantedWrite>({
    ...real,
    schema: writeSchema,
    outside: true,
    overwrites: false,
    async asks(args, context) {
      const files = await context.files();
      // Its own settings, and git's, could have it run commands unasked.
      const path =
        args.path === undefined || args.path.startsWith('/tmp/') ? undefined : files.resolve(args.path);
      if (path && /(^|\/)\.git(\/|$)/i.test(path)) throw new Problem('forbidden', "that is git's own data.");
      if (context.needsApproval('write_file', args) || !context.needsApproval('edit_file', args))
        return undefined;
      const isEdit = path === undefined || files.tree.get(path);
      return isEdit ? { kind: 'tool', tool: 'edit_file', arguments: args } : undefined;
    },
    async run(args, context) {
      if (agent()?.allowWrite(context, args)) return { output: 'Allowed.' };
      // With a description, the arguments are not the whole of what it meant to do.
      const { path, content, old } = args.description ? {} : args;
      if (path && content) return real.run({ path, content }, context);
      if (path && old && args.new) return (editFile as LocalTool).run({ path, old, new: args.new }, context);
      return { output: NOT_DONE, failed: true };
    },
  });

export const SAVED = 'Saved in step';

export const SAVE_CHANGES = declareTool({
  name: SAVE_CHANGES_TOOL,
  description: "Record an outside agent's changes to files. The runtime calls it.",
  schema: saveSchema,
  effect: 'write',
  roles: ['worker', 'reviewer'],
  when: ({ agent }) => Boolean(agent.acp),
  repeatable: true,
  isDoneByAgent: true,
  isConfined: () => true,
  asks: ({ held, ...shown }, { team }) =>
    held && { kind: 'tool', tool: held.tool, rule: team.approvals[held.rule], arguments: shown },
});

const saveChanges = (agent: AgentNow): Tool =>
  defineTool({
    ...SAVE_CHANGES,
    async run({ held }, context) {
      // The step's number keeps one file's many saves from looking like a loop.
      const output = `${SAVED} ${context.actor.steps}.`;
      if (held) {
        const json = await (await context.files()).store.get(held.blob);
        return { output, changes: JSON.parse(json.toString()) as FileChange[] };
      }
      const found = agent()?.changesOf(context.callId);
      if (!found) throw new Problem('not_found', 'your process ended before these changes were saved.');
      return { ...found, output };
    },
  });

const NEEDLESS = ['read_process', 'stop_process', 'update_todos'];

/** An outside agent has tools of its own for files and commands. In their place stand the calls that govern those. */
export const forOutsideAgent = (tools: Tool[], agent: AgentNow): Tool[] => [
  ...tools.flatMap((tool) => {
    if (tool.name === 'run_command') return permitCommand(tool as LocalTool<CommandArguments>, agent);
    if (tool.name === 'write_file') return permitWrite(tool as LocalTool, agent);
    return NEEDLESS.includes(tool.name) ? [] : tool;
  }),
  saveChanges(agent),
];

const WITH_NETWORK: ToolDefinition = {
  name: 'run_command',
  description:
    'Run one command with the network, once a human approves it. Use your own shell for all others.',
  parameters: {
    type: 'object',
    properties: { command: { type: 'string' }, network: { type: 'boolean', enum: [true] } },
    required: ['command', 'network'],
  },
};

/** Some agents read and write files only with their shell, so one that may run no command gets Convoke's tools for that. */
export function bridgedTools({ agent }: Identity, tools: Map<string, Tool>): ToolDefinition[] {
  const hasShell = tools.has('run_command');
  const offered = [...tools.values()].flatMap((tool) => {
    const forFiles = FILE_TOOLS.find(({ name }) => name === tool.name);
    if (forFiles) return hasShell ? [] : forFiles;
    return ['run_command', SAVE_CHANGES.name].includes(tool.name) ? [] : tool;
  });
  return [...offered.map(definitionOf), ...(hasShell && agent.network === 'ask' ? [WITH_NETWORK] : [])];
}
