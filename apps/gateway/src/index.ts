import { startService, type StartOptions } from '@convoke/platform';
import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { AccessGuard } from './access/access.guard';
import { AuditController } from './access/audit.controller';
import { Humans } from './access/humans';
import { HumansController } from './access/humans.controller';
import { ApprovalsController } from './approvals/approvals.controller';
import { parseJsonBodies, validation } from './http/bodies';
import { ProblemFilter } from './http/problem.filter';
import { ControlsController } from './runs/controls.controller';
import { EventsController } from './runs/events.controller';
import { FilesController } from './runs/files.controller';
import { Intake } from './runs/intake';
import { RunsController } from './runs/runs.controller';
import { Snapshots } from './runs/snapshots';
import { SkillsController } from './skills/skills.controller';
import { STARTING_TEAMS, StartUp } from './teams/start-up';
import { Teams } from './teams/teams';
import { TeamsController } from './teams/teams.controller';

export { ACCESS } from './access/access';

export const CONTROLLERS = [
  RunsController,
  ControlsController,
  EventsController,
  FilesController,
  ApprovalsController,
  TeamsController,
  SkillsController,
  HumansController,
  AuditController,
];

@Module({
  controllers: CONTROLLERS,
  providers: [
    Humans,
    Intake,
    Snapshots,
    StartUp,
    Teams,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: ProblemFilter },
    { provide: APP_PIPE, useValue: validation },
  ],
})
class GatewayModule {}

export function start(options: StartOptions) {
  const module: DynamicModule = {
    module: GatewayModule,
    providers: [{ provide: STARTING_TEAMS, useValue: options.teams ?? [] }],
  };
  return startService({ name: 'gateway', module, configure: parseJsonBodies }, options);
}
