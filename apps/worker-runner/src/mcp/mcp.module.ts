import { McpLogins } from '@convoke/mcp';
import { Module } from '@nestjs/common';
import { McpConnections } from './connections';
import { McpTools } from './mcp-tools';
import { McpTestsController } from './tests.controller';

@Module({
  controllers: [McpTestsController],
  providers: [McpConnections, McpLogins, McpTools],
  exports: [McpTools],
})
export class McpModule {}
