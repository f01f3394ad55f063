import { Module } from '@nestjs/common';
import { ChannelsModule } from '../../chat/core/channels/channels.module';
import { RunsModule } from '../runs/runs.module';
import { TeamsModule } from '../teams/teams.module';
import { FiringController } from './firing.controller';
import { SchedulesController } from './schedules.controller';
import { ScheduleTimesController } from './times.controller';

@Module({
  imports: [ChannelsModule, RunsModule, TeamsModule],
  controllers: [SchedulesController, FiringController, ScheduleTimesController],
})
export class SchedulesModule {}
