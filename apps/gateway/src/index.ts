import { startService, type StartOptions } from '@convoke/platform';
import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { AccessWatch } from './api/access/access-watch';
import { AccessGuard } from './api/access/access.guard';
import { AccessInterceptor } from './api/access/access.interceptor';
import { AuditController } from './api/access/audit.controller';
import { Humans } from './api/access/humans';
import { HumansController } from './api/access/humans.controller';
import { Sessions } from './api/access/sessions';
import { SessionsController, SignInController } from './api/access/sessions.controller';
import { AgentsController } from './api/agents/agents.controller';
import { ApprovalsController } from './api/approvals/approvals.controller';
import { Channels } from './chat/core/channels';
import { ChannelsController } from './chat/core/channels.controller';
import { Connections } from './chat/core/connections';
import { Inlets } from './chat/core/inlets';
import { WebhooksController } from './chat/core/webhooks.controller';
import { ChatCommands } from './chat/core/chat-commands';
import { ChatTurns } from './chat/core/chat-turns';
import { ChatsController } from './chat/core/chats.controller';
import { DeliveriesController } from './chat/core/deliveries.controller';
import { InboxWorker } from './chat/core/inbox-worker';
import { News } from './chat/core/news';
import { NewsController } from './chat/core/news.controller';
import { Pairings } from './chat/core/pairings';
import { ProfileCommand } from './chat/core/profiles';
import { Readers } from './chat/core/readers';
import { Requests } from './chat/core/requests';
import { OutboxWorker } from './chat/core/outbox-worker';
import { TeamRooms } from './chat/core/team-rooms';
import { OutageNotices } from './chat/core/outage-notices';
import { UndeliveredEraser } from './chat/core/undelivered-eraser';
import { parseJsonBodies, validation } from './api/http/bodies';
import { serveDashboard } from './api/http/dashboard';
import { ProblemFilter } from './api/http/problem.filter';
import { API_CONTROLLERS, SchemasController } from './api/http/schemas.controller';
import { A2aController } from './protocols/a2a/a2a.controller';
import { McpController } from './protocols/mcp/mcp.controller';
import { CompletionsController } from './protocols/openai/completions.controller';
import { Threads } from './protocols/openai/threads';
import { Programs } from './protocols/programs';
import { ListMigration } from './api/lists/list-migration';
import { Feed } from './api/live/feed';
import { FeedController } from './api/live/feed.controller';
import { Recorder } from './api/replay/recorder';
import { Replays } from './api/replay/replays';
import { ReplaysController } from './api/replay/replays.controller';
import { ApplyController } from './foreign/resources/apply.controller';
import { ControlsController } from './api/runs/controls.controller';
import { ConversationsController } from './api/runs/conversations.controller';
import { EventsController } from './api/runs/events.controller';
import { FilesController } from './api/runs/files.controller';
import { Intake } from './api/runs/intake';
import { Overload } from './api/runs/overload';
import { Retries } from './api/runs/retries';
import { Settling } from './api/runs/settling';
import { RunsController } from './api/runs/runs.controller';
import { Snapshots } from './api/runs/snapshots';
import { FiringController } from './api/schedules/firing.controller';
import { SchedulesController } from './api/schedules/schedules.controller';
import { SkillsController } from './api/skills/skills.controller';
import { SocketServer } from './foreign/socket/socket-server';
import { SystemController } from './api/system/system.controller';
import { Tasks } from './api/tasks/tasks';
import { TasksController } from './api/tasks/tasks.controller';
import { STARTING_TEAMS, StartUp } from './api/teams/start-up';
import { Teams } from './api/teams/teams';
import { TeamsController } from './api/teams/teams.controller';

export type { Inbound, Inlet } from './chat/core/platform';
export { PLATFORMS } from './chat/platforms';
export { routesOf } from './api/http/openapi';

export const CONTROLLERS = [
  RunsController,
  ControlsController,
  EventsController,
  FilesController,
  ReplaysController,
  ApprovalsController,
  TeamsController,
  SkillsController,
  HumansController,
  AuditController,
  ChannelsController,
  ChatsController,
  DeliveriesController,
  AgentsController,
  TasksController,
  ConversationsController,
  SchedulesController,
  SystemController,
  FeedController,
  ApplyController,
  SessionsController,
  CompletionsController,
  McpController,
  A2aController,
];

@Module({
  controllers: [
    ...CONTROLLERS,
    WebhooksController,
    SchemasController,
    SignInController,
    NewsController,
    FiringController,
  ],
  providers: [
    Humans,
    Intake,
    ListMigration,
    Overload,
    Retries,
    Settling,
    Snapshots,
    StartUp,
    Teams,
    Tasks,
    Feed,
    Sessions,
    AccessWatch,
    Readers,
    SocketServer,
    { provide: API_CONTROLLERS, useValue: CONTROLLERS },
    ...[Channels, Connections, Inlets],
    ...[
      ChatTurns,
      InboxWorker,
      OutboxWorker,
      Requests,
      ChatCommands,
      ProfileCommand,
      News,
      TeamRooms,
      Pairings,
    ],
    OutageNotices,
    UndeliveredEraser,
    ...[Programs, Threads],
    ...[Recorder, Replays],
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_INTERCEPTOR, useClass: AccessInterceptor },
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
  return startService(
    { name: 'gateway', module, configure: (app) => (parseJsonBodies(app), serveDashboard(app)) },
    options,
  );
}
