import { Module } from '@nestjs/common';
import { ProgramsModule } from '../programs.module';
import { McpController } from './mcp.controller';

@Module({ imports: [ProgramsModule], controllers: [McpController] })
export class McpModule {}
