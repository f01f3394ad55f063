import { Module } from '@nestjs/common';
import { FoldersModule } from '../folders/folders.module';
import { RepositoriesModule } from '../git/repositories.module';
import { ChecksController } from './checks.controller';
import { CommandTools } from './command-tools';
import { Commands } from './commands';
import { Networks } from './networks';
import { OwnServers } from './own-servers';
import { SandboxBriefing } from './sandbox-briefing';
import { SandboxProbe } from './sandbox-probe';
import { Sandboxes } from './sandboxes';
import { Setups } from './setups';
import { Shell } from './shell';
import { TaskSandboxes } from './task-sandboxes';

@Module({
  imports: [FoldersModule, RepositoriesModule],
  controllers: [ChecksController],
  providers: [
    Shell,
    OwnServers,
    Networks,
    Sandboxes,
    SandboxProbe,
    Setups,
    TaskSandboxes,
    SandboxBriefing,
    Commands,
    CommandTools,
  ],
  exports: [Shell, Setups, TaskSandboxes, SandboxBriefing, Commands, CommandTools],
})
export class CommandsModule {}
