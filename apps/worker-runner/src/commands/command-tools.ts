import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ALL_PROCESSES,
  READ_PROCESS,
  RUN_COMMAND,
  STOP_PROCESS,
  defineTool,
  type CommandArguments,
  type Tool,
  type ToolContext,
  type ToolResult,
} from '@convoke/agent';
import { Problem, type CommandOutput } from '@convoke/contracts';
import type { Command } from '@convoke/sandbox';
import { Injectable } from '@nestjs/common';
import { Commands } from './commands';
import { LiveOutput } from './live-output';
import { timeoutOf } from './shell';
import type { Ready } from './task-sandbox';
import { TaskSandboxes } from './task-sandboxes';

const MAX_BACKGROUND = 16;
/** How long `read_process` waits for a process that has written nothing new. */
const FIRST_OUTPUT_MS = 2000;
const NO_PROCESSES = 'You have no background commands.';
const STRAYS = 'What it left running was stopped. To keep a server up, start it with background: true.';
const RAN_APART =
  'It ran in a sandbox of its own, where .git is read-only. Only its changes to the saved files are kept.';
const SETUP_FOLLOWS = 'setup installs what a changed manifest names.';
const NO_SETUP =
  'The team has no setup, so no other command or check gets what it installed. If they need it, say that the human must give one, as with --setup.';

/** `run_command`, and the two tools for what it starts in the background. */
@Injectable()
export class CommandTools {
  constructor(
    private readonly commands: Commands,
    private readonly sandboxes: TaskSandboxes,
  ) {}

  private readonly forProcesses = [
    defineTool({
      ...READ_PROCESS,
      run: (args, context) =>
        args.id === ALL_PROCESSES
          ? this.listProcesses(context)
          : this.withProcess(args.id, context, async (command) => {
              await waitFor(command, args.wait_seconds, context);
              return { output: statusOf(command) };
            }),
    }),
    defineTool({
      ...STOP_PROCESS,
      run: (args, context) =>
        this.withProcess(args.id, context, async (command, { sandbox, background }) => {
          command.stop('Stopped.');
          await command.ended;
          sandbox.forget(command);
          background.delete(args.id);
          return {
            output: statusOf(command),
            record: (_, actor) =>
              void (actor.background &&= actor.background.filter((each) => each.id !== args.id)),
          };
        }),
    }),
  ];
  readonly tools = [...RUN_COMMAND.map((declared) => this.runCommand(declared)), ...this.forProcesses];

  private runCommand(declared: (typeof RUN_COMMAND)[number]): Tool {
    return defineTool({
      ...declared,
      run: async (args, context) => {
        const work = (ready: Ready) =>
          args.background ? start(args, ready, context) : this.run(args, ready, context);
        if (!args.network) return this.sandboxes.of(context).act(context, work);
        const result = await this.sandboxes.actWithNetwork(context, work);
        const next = context.team.setup ? SETUP_FOLLOWS : NO_SETUP;
        return { ...result, output: `${result.output}\n${RAN_APART} ${next}` };
      },
    });
  }

  private async run(
    { command, timeout_seconds: seconds }: CommandArguments,
    { sandbox }: Ready,
    context: ToolContext,
  ): Promise<ToolResult> {
    const { team, signal } = context;
    const timeout = timeoutOf(team, seconds || undefined);
    const live = liveOutputOf(context);
    const { passed, output, hadStrays } = await this.commands
      .run(sandbox, command, { signal, timeout, onOutput: live.add })
      .finally(() => live.stop());
    return { output: hadStrays ? `${output}\n${STRAYS}` : output, failed: !passed };
  }

  private async listProcesses(context: ToolContext): Promise<ToolResult> {
    if (!context.actor.background?.length) return { output: NO_PROCESSES };
    return this.sandboxes.of(context).act(context, ({ background }) => {
      const lines = [...background].map(([name, { ending }]) => `${name}: ${ending ?? 'Still running.'}`);
      return Promise.resolve({ output: lines.join('\n') || NO_PROCESSES });
    });
  }

  private withProcess(
    wanted: string,
    context: ToolContext,
    work: (command: Command, ready: Ready) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const own = (context.actor.background ?? []).map((each) => each.id);
    if (!own.includes(wanted))
      throw new Problem(
        'not_found',
        `You have no background process "${wanted}". Yours are: ${own.join(', ') || 'none'}.`,
      );
    return this.sandboxes.of(context).act(context, (ready) => {
      const command = ready.background.get(wanted);
      return command ? work(command, ready) : Promise.resolve({ output: `${wanted} is gone.`, failed: true });
    });
  }
}

const liveOutputOf = ({ bus, run, actor, callId, redact }: ToolContext) =>
  new LiveOutput(redact, (text) => {
    const output: CommandOutput = {
      type: 'output',
      run: run.id,
      data: { actor: actor.id, call_id: callId, text },
    };
    bus.redis.publish(bus.keys.draftChannel(), JSON.stringify(output)).catch(() => {});
  });

/** `timeout_seconds` is not applied: models give it to servers as they do to any command. */
async function start(
  { command }: CommandArguments,
  { sandbox, background }: Ready,
  context: ToolContext,
): Promise<ToolResult> {
  const { actor } = context;
  if (background.size >= MAX_BACKGROUND)
    return {
      output: `You may have ${MAX_BACKGROUND} background commands. Call stop_process on one.`,
      failed: true,
    };
  const taken = [...background.keys(), ...(actor.background ?? []).map((each) => each.id)];
  const id = `p${Math.max(0, ...taken.map((each) => Number(each.slice(1)))) + 1}`;
  const live = liveOutputOf(context);
  const started = await sandbox.startInBackground(command, live.add);
  void started.ended.then(() => (live.flush(), live.stop()));
  background.set(id, started);
  return {
    output: `Started in the background with id ${id}. Use read_process for its output and its changes to files, and stop_process to end it.`,
    record: (_, recorded) =>
      void (recorded.background = [...(recorded.background ?? []), { id, command: command.slice(0, 200) }]),
  };
}

/** Without `seconds`, it waits only briefly, and only if there is nothing to show. */
async function waitFor(
  command: Command,
  seconds: number | undefined,
  { team, signal }: ToolContext,
): Promise<void> {
  if (seconds === undefined && command.hasNewOutput) return;
  const over = new AbortController();
  const options = { signal: AbortSignal.any([signal, over.signal]) };
  const waits =
    seconds === undefined
      ? [sleep(FIRST_OUTPUT_MS, null, options), once(command, 'output', options)]
      : [sleep(timeoutOf(team, seconds).ms, null, options)];
  await Promise.race([command.ended, ...waits]).finally(() => over.abort());
}

const statusOf = (command: Command) =>
  `${command.ending ?? 'Still running.'}\n${command.takeOutput() || '(no new output)'}`;
