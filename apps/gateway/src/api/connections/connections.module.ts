import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { DefaultModelController } from './default-model.controller';
import { McpServersController } from './mcp-servers.controller';
import { ModelTests } from './model-tests';
import { ProvidersController } from './providers.controller';

@Module({
  imports: [TeamsModule],
  controllers: [ProvidersController, DefaultModelController, McpServersController],
  providers: [ModelTests],
})
export class ConnectionsModule {}
