import { Toolbox, Turns } from '@convoke/agent';
import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { ConversationsController } from './conversations/conversations.controller';
import { StoredWorkspaces } from './conversations/stored-workspaces';
import { DefinitionsController } from './definitions/definitions.controller';
import { ManagerToolbox } from './definitions/manager-toolbox';
import { StoredLimits } from './definitions/stored-limits';
import { SummoningController } from './definitions/summoning.controller';
import { Housekeeper } from './housekeeping/housekeeper';
import { RunLife } from './runs/run-life';
import { RunsController } from './runs/runs.controller';
import { SchedulesController } from './schedules/schedules.controller';

export { collectBlobs } from './housekeeping/collection';

@Module({
  controllers: [
    RunsController,
    DefinitionsController,
    SummoningController,
    SchedulesController,
    ConversationsController,
  ],
  providers: [
    Housekeeper,
    Turns,
    RunLife,
    StoredLimits,
    StoredWorkspaces,
    { provide: Toolbox, useClass: ManagerToolbox },
  ],
})
class ManagerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'manager', module: ManagerModule }, options);
