import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { SkillsController } from './skills.controller';

@Module({ imports: [TeamsModule], controllers: [SkillsController] })
export class SkillsModule {}
