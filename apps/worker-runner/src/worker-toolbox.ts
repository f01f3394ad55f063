import { defineTool, Toolbox, type Identity, type Tool, type ToolContext } from '@convoke/agent';
import { Secrets } from '@convoke/platform';
import { listOf, matchesTool } from '@convoke/state';
import { Files } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Commands } from './commands/commands';
import { Repositories } from './git/repositories';
import { bringIn, commitWork } from './git/worktrees';
import { McpTools } from './mcp/mcp-tools';
import { webFetch } from './web/web-fetch';
import { webSearch } from './web/web-search';

/** Linux takes 128 KB in one argument. */
const MAX_COMMAND_CHARS = 32_000;

/** The tools that a worker has only by grant. */
@Injectable()
export class WorkerToolbox extends Toolbox {
  constructor(
    private readonly commands: Commands,
    private readonly mcp: McpTools,
    private readonly repositories: Repositories,
    private readonly secrets: Secrets,
  ) {
    super();
  }

  private readonly runCommand = {
    offline: this.commandTool('Run a shell command in the workspace. There is no network.'),
    online: this.commandTool('Run a shell command in the workspace.'),
  };
  private readonly webSearch = webSearch((value) => this.secrets.resolve(value));

  override async toolsFor(identity: Identity): Promise<Tool[]> {
    const { agent, actor, team } = identity;
    if (agent.a2a) return (await import('./remote/remote-tools')).remoteTools(agent.a2a, this.secrets);
    if (actor.kind !== 'worker') return [];
    const builtIn = [
      this.runCommand[agent.network ? 'online' : 'offline'],
      webFetch,
      ...(team.web.search ? [this.webSearch] : []),
    ];
    return [
      ...builtIn.filter(({ name }) => matchesTool(agent.allowed_tools, name)),
      ...(await this.mcp.toolsFor(identity)),
    ];
  }

  override check(command: string, files: Files, context: ToolContext) {
    return this.commands.check(command, files, {
      ...context,
      network: context.agent.network,
      skills: context.actor.skills,
    });
  }

  override async bringIn({ run, actor, fence }: ToolContext): Promise<string> {
    const repository = await this.repositories.open(run.id, fence);
    const conflicts = await bringIn(repository, actor.worktree as string, actor.brings);
    const note = 'The work that this task depends on is merged into your worktree.';
    return conflicts.length > 0
      ? `${note} These files conflict, so resolve them first: ${listOf(conflicts, 50)}`
      : note;
  }

  override async commitWork(
    message: string,
    { run, actor, fence }: ToolContext,
  ): Promise<string | undefined> {
    const unresolved = await commitWork(
      await this.repositories.open(run.id, fence),
      actor.worktree as string,
      message,
    );
    return unresolved.length > 0
      ? `These files still have conflict markers, or a name that the merge made up: ${listOf(unresolved, 50)}`
      : undefined;
  }

  private commandTool(description: string): Tool {
    return defineTool({
      name: 'run_command',
      description,
      schema: z.object({ command: z.string().min(1).max(MAX_COMMAND_CHARS) }),
      effect: 'write',
      repeatable: false,
      run: ({ command }, context) => this.commands.run(command, context),
    });
  }
}
