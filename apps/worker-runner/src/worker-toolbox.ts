import { defineTool, Toolbox, type Identity, type Tool, type ToolContext } from '@convoke/agent';
import { matchesTool } from '@convoke/state';
import type { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Folders } from './commands/folders';
import { Shell } from './commands/shell';

/** Linux takes 128 KB in one argument. */
const MAX_COMMAND_CHARS = 32_000;

@Injectable()
export class WorkerToolbox extends Toolbox {
  constructor(
    private readonly folders: Folders,
    private readonly shell: Shell,
  ) {
    super();
  }

  private readonly runCommand = defineTool({
    name: 'run_command',
    description: 'Run a shell command in the workspace. There is no network.',
    schema: z.object({ command: z.string().min(1).max(MAX_COMMAND_CHARS) }),
    effect: 'write',
    repeatable: false,
    run: async ({ command }, context) => {
      const launch = await this.shell.prepare(context.team);
      const files = await context.files();
      return this.folders.use(`${context.run.id}/${context.actor.id}`, files, async (folder) => {
        const { passed, output } = await launch(command, folder.path, context.signal);
        context.signal.throwIfAborted();
        const { changes, notes } = await folder.collect(files, context.team.workspace.max_files);
        return { output: [output, ...notes].join('\n'), failed: !passed, changes };
      });
    },
  });

  override toolsFor({ agent, actor }: Identity): Tool[] {
    return actor.kind === 'worker' && matchesTool(agent.allowed_tools, 'run_command')
      ? [this.runCommand]
      : [];
  }

  override async check(command: string, files: Files, { team, signal }: ToolContext) {
    const launch = await this.shell.prepare(team);
    return this.folders.use(null, files, (folder) => launch(command, folder.path, signal));
  }
}
