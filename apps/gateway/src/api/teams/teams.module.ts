import { Module } from '@nestjs/common';
import { McpServersController } from './mcp-servers.controller';
import { ProvidersController } from './providers.controller';
import { Teams } from './teams';
import { TeamsController } from './teams.controller';

@Module({
  controllers: [TeamsController, ProvidersController, McpServersController],
  providers: [Teams],
  exports: [Teams],
})
export class TeamsModule {}
