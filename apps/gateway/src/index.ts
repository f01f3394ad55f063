import { startService, type StartOptions } from '@convoke/platform';
import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { AccessGuard } from './access/access.guard';
import { AuditController } from './access/audit.controller';
import { Humans } from './access/humans';
import { HumansController } from './access/humans.controller';
import { ApprovalsController } from './approvals/approvals.controller';
import { Channels } from './channels/channels';
import { ChannelsController } from './channels/channels.controller';
import { Connections } from './channels/connections';
import { Inlets } from './channels/inlets';
import { WebhooksController } from './channels/webhooks.controller';
import { ChatCommands } from './chats/chat-commands';
import { ChatTurns } from './chats/chat-turns';
import { DeliveriesController } from './chats/deliveries.controller';
import { Listener } from './chats/listener';
import { News } from './chats/news';
import { NewsController } from './chats/news.controller';
import { Pairings } from './chats/pairings';
import { Requests } from './chats/requests';
import { Speaker } from './chats/speaker';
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
  ChannelsController,
  DeliveriesController,
];

@Module({
  controllers: [...CONTROLLERS, WebhooksController, NewsController],
  providers: [
    Humans,
    Intake,
    Snapshots,
    StartUp,
    Teams,
    ...[Channels, Connections, Inlets],
    ...[ChatTurns, Listener, Speaker, Requests, ChatCommands, News, Pairings],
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
