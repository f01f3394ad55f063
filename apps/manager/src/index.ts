import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { ConversationsModule } from './conversations/conversations.module';
import { DefinitionsModule } from './definitions/definitions.module';
import { HousekeepingModule } from './housekeeping/housekeeping.module';
import { RunsModule } from './runs/runs.module';
import { SchedulesModule } from './schedules/schedules.module';
import { TurnsModule } from './turns.module';

export { collectBlobs } from './housekeeping/collection';

// Turns come last, so that they begin once the rest is ready, and are the first to be handed over.
@Module({
  imports: [
    DefinitionsModule,
    SchedulesModule,
    ConversationsModule,
    RunsModule,
    HousekeepingModule,
    TurnsModule,
  ],
})
class ManagerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'manager', module: ManagerModule }, options);
