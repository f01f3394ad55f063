import { Module } from '@nestjs/common';
import { CommandsModule } from '../commands/commands.module';
import { OutsideAgents } from './outside-agents';

@Module({ imports: [CommandsModule], providers: [OutsideAgents], exports: [OutsideAgents] })
export class AcpModule {}
