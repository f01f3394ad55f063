import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { SkillsController } from './skills.controller';
import { SkillVersionsController } from './versions.controller';

@Module({ imports: [TeamsModule], controllers: [SkillsController, SkillVersionsController] })
export class SkillsModule {}
