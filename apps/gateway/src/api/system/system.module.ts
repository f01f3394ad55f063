import { Module } from '@nestjs/common';
import { TeamsModule } from '../teams/teams.module';
import { AuditController } from './audit.controller';
import { SystemController } from './system.controller';

@Module({ imports: [TeamsModule], controllers: [SystemController, AuditController] })
export class SystemModule {}
