import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { AgentsController } from './agents.controller';
import { ContextFilesController } from './context-files.controller';

@Module({ imports: [TeamsModule], controllers: [AgentsController, ContextFilesController] })
export class AgentsModule {}
