import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { AgentsController } from './agents.controller';

@Module({ imports: [TeamsModule], controllers: [AgentsController] })
export class AgentsModule {}
