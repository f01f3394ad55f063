import { Toolbox, type Identity, type SandboxFiles, type Tool, type ToolContext } from '@convoke/agent';
import { Secrets } from '@convoke/platform';
import { expandHome, type Sandbox } from '@convoke/sandbox';
import { listOf } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { Files, normalizePath } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { OutsideAgents } from './acp/outside-agents';
import { CommandTools } from './commands/command-tools';
import { Commands } from './commands/commands';
import { maySetUpUnasked, SandboxBriefing } from './commands/sandbox-briefing';
import { Setups } from './commands/setups';
import { Shell } from './commands/shell';
import { circumstancesOf } from './commands/task-sandbox';
import { TaskSandboxes } from './commands/task-sandboxes';
import { Repositories } from './git/repositories';
import { bringIn, commitWork } from './git/worktrees';
import { McpTools } from './mcp/mcp-tools';
import { webFetch } from './web/web-fetch';
import { webSearch } from './web/web-search';

const runsCommands = ({ agent }: Identity) => matchesTool(agent.allowed_tools, 'run_command');

/** The tools that a worker or a reviewer has only by grant. */
@Injectable()
export class WorkerToolbox extends Toolbox {
  private readonly own: Tool[];

  constructor(
    private readonly commands: Commands,
    commandTools: CommandTools,
    private readonly sandboxes: TaskSandboxes,
    private readonly setups: Setups,
    private readonly shell: Shell,
    private readonly briefing: SandboxBriefing,
    private readonly mcp: McpTools,
    private readonly repositories: Repositories,
    private readonly secrets: Secrets,
    override readonly agents: OutsideAgents,
  ) {
    super();
    this.own = [...commandTools.tools, webFetch, webSearch(secrets)];
  }

  override async toolsFor(identity: Identity): Promise<Tool[]> {
    const { agent, actor, team, snapshot } = identity;
    if (agent.a2a) return (await import('./remote/remote-tools')).remoteTools(agent.a2a, this.secrets);
    // No agent can mend these settings, so a fault in them ends the task before it has spent anything.
    if (runsCommands(identity) && actor.steps === 0 && !snapshot.replay_of) await this.shell.settingsOf(team);
    const fromMcp = actor.kind === 'worker' ? await this.mcp.toolsFor(identity) : [];
    return [...this.own, ...fromMcp];
  }

  override async describeSandbox(context: ToolContext, { brief }: { brief: boolean }) {
    return runsCommands(context) ? this.briefing.describe(context, brief) : undefined;
  }

  /** An agent that may run no command can still read what setup has put in the workspace. */
  override async sandboxFiles(context: ToolContext): Promise<SandboxFiles | undefined> {
    const { sandboxes, setups } = this;
    const isGranted = runsCommands(context) && maySetUpUnasked(context);
    const hasMore =
      sandboxes.has(context) ||
      (isGranted ? context.team.setup : await setups.cached(await context.files(), circumstancesOf(context)));
    if (!hasMore) return undefined;
    const look = <T>(path: string, at: (folder: Sandbox['folder'], path: string) => Promise<T>) => {
      const confined = runsCommands(context) ? undefined : normalizePath(path) || '.';
      return sandboxes
        .of(context)
        .read(context, ({ sandbox }) => at(sandbox.folder, confined ?? expandHome(path, sandbox.home)));
    };
    return {
      read: (path, maxBytes) => look(path, (folder, wanted) => folder.read(wanted, maxBytes)),
      async *stream(path) {
        yield* await look(path, (folder, wanted) => Promise.resolve(folder.stream(wanted)));
      },
      list: (path, max) =>
        look(path, async (folder, wanted) =>
          (await folder.list(wanted, max))?.map((file) => (file.path === wanted ? { ...file, path } : file)),
        ),
    };
  }

  override check(command: string, files: Files, context: ToolContext) {
    return this.commands.check(command, files, circumstancesOf(context));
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
}
