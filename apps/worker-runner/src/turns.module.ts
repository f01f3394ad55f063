import { Toolbox, Turns } from '@convoke/agent';
import { Module } from '@nestjs/common';
import { AcpModule } from './acp/acp.module';
import { CommandsModule } from './commands/commands.module';
import { RepositoriesModule } from './git/repositories.module';
import { McpModule } from './mcp/mcp.module';
import { WorkerToolbox } from './worker-toolbox';

/** The turns of workers and reviewers. */
@Module({
  imports: [CommandsModule, RepositoriesModule, McpModule, AcpModule],
  providers: [Turns, { provide: Toolbox, useClass: WorkerToolbox }],
})
export class TurnsModule {}
