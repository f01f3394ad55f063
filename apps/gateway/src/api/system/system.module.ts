import { Module } from '@nestjs/common';
import { HealthModule } from '../health/health.module';
import { SpendController } from '../spend/spend.controller';
import { TeamsModule } from '../teams/teams.module';
import { AuditController } from './audit.controller';
import { SystemController } from './system.controller';

@Module({
  imports: [TeamsModule, HealthModule],
  controllers: [SystemController, AuditController, SpendController],
})
export class SystemModule {}
