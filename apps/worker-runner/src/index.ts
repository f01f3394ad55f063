import { Toolbox, Turns } from '@convoke/agent';
import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { CacheEraser } from './cache-eraser';
import { ChecksController } from './commands/checks.controller';
import { CommandTools } from './commands/command-tools';
import { Commands } from './commands/commands';
import { Folders } from './commands/folders';
import { SandboxBriefing } from './commands/sandbox-briefing';
import { Sandboxes } from './commands/sandboxes';
import { Setups } from './commands/setups';
import { Shell } from './commands/shell';
import { TaskSandboxes } from './commands/task-sandboxes';
import { GitController } from './git/git.controller';
import { Repositories } from './git/repositories';
import { McpConnections } from './mcp/connections';
import { McpTools } from './mcp/mcp-tools';
import { WorkerToolbox } from './worker-toolbox';

@Module({
  controllers: [GitController, ChecksController],
  providers: [
    Turns,
    Folders,
    Shell,
    Sandboxes,
    Setups,
    TaskSandboxes,
    SandboxBriefing,
    Commands,
    CommandTools,
    Repositories,
    CacheEraser,
    McpConnections,
    McpTools,
    { provide: Toolbox, useClass: WorkerToolbox },
  ],
})
class WorkerRunnerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'worker-runner', module: WorkerRunnerModule }, options);
