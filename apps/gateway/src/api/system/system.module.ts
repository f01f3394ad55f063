import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { SystemController } from './system.controller';

@Module({ imports: [TeamsModule], controllers: [SystemController] })
export class SystemModule {}
