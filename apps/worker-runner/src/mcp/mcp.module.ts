import { Module } from '@nestjs/common';
import { McpConnections } from './connections';
import { McpTools } from './mcp-tools';

@Module({ providers: [McpConnections, McpTools], exports: [McpTools] })
export class McpModule {}
