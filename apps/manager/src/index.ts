import { Toolbox, Turns } from '@convoke/agent';
import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { StoredWorkspaces } from './conversations/stored-workspaces';
import { DefinitionsController } from './definitions/definitions.controller';
import { ManagerToolbox } from './definitions/manager-toolbox';
import { RunLife } from './runs/run-life';
import { RunsController } from './runs/runs.controller';

@Module({
  controllers: [RunsController, DefinitionsController],
  providers: [Turns, RunLife, StoredWorkspaces, { provide: Toolbox, useClass: ManagerToolbox }],
})
class ManagerModule {}

export const start = (options: StartOptions) =>
  startService({ name: 'manager', module: ManagerModule }, options);
