import { startService, type StartOptions } from '@convoke/platform';
import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, APP_PIPE } from '@nestjs/core';
import { AccessWatch } from './access/access-watch';
import { AccessGuard } from './access/access.guard';
import { AccessInterceptor } from './access/access.interceptor';
import { AuditController } from './access/audit.controller';
import { Humans } from './access/humans';
import { HumansController } from './access/humans.controller';
import { Sessions } from './access/sessions';
import { SessionsController, SignInController } from './access/sessions.controller';
import { AgentsController } from './agents/agents.controller';
import { ApprovalsController } from './approvals/approvals.controller';
import { Channels } from './channels/channels';
import { ChannelsController } from './channels/channels.controller';
import { Connections } from './channels/connections';
import { Inlets } from './channels/inlets';
import { WebhooksController } from './channels/webhooks.controller';
import { ChatCommands } from './chats/chat-commands';
import { ChatTurns } from './chats/chat-turns';
import { ChatsController } from './chats/chats.controller';
import { DeliveriesController } from './chats/deliveries.controller';
import { Listener } from './chats/listener';
import { News } from './chats/news';
import { NewsController } from './chats/news.controller';
import { Pairings } from './chats/pairings';
import { ProfileCommand } from './chats/profiles';
import { Readers } from './chats/readers';
import { Requests } from './chats/requests';
import { Speaker } from './chats/speaker';
import { TeamRooms } from './chats/team-rooms';
import { OutageNotices } from './chats/outage-notices';
import { UndeliveredEraser } from './chats/undelivered-eraser';
import { parseJsonBodies, validation } from './http/bodies';
import { serveDashboard } from './http/dashboard';
import { ProblemFilter } from './http/problem.filter';
import { API_CONTROLLERS, SchemasController } from './http/schemas.controller';
import { A2aController } from './integrations/a2a/a2a.controller';
import { McpController } from './integrations/mcp/mcp.controller';
import { CompletionsController } from './integrations/openai/completions.controller';
import { Threads } from './integrations/openai/threads';
import { Programs } from './integrations/programs';
import { ListMigration } from './lists/list-migration';
import { Feed } from './live/feed';
import { FeedController } from './live/feed.controller';
import { Recorder } from './replay/recorder';
import { Replays } from './replay/replays';
import { ReplaysController } from './replay/replays.controller';
import { ApplyController } from './resources/apply.controller';
import { ControlsController } from './runs/controls.controller';
import { ConversationsController } from './runs/conversations.controller';
import { EventsController } from './runs/events.controller';
import { FilesController } from './runs/files.controller';
import { Intake } from './runs/intake';
import { Overload } from './runs/overload';
import { Retries } from './runs/retries';
import { Settling } from './runs/settling';
import { RunsController } from './runs/runs.controller';
import { Snapshots } from './runs/snapshots';
import { FiringController } from './schedules/firing.controller';
import { SchedulesController } from './schedules/schedules.controller';
import { SkillsController } from './skills/skills.controller';
import { SocketServer } from './socket/socket-server';
import { SystemController } from './system/system.controller';
import { Tasks } from './tasks/tasks';
import { TasksController } from './tasks/tasks.controller';
import { STARTING_TEAMS, StartUp } from './teams/start-up';
import { Teams } from './teams/teams';
import { TeamsController } from './teams/teams.controller';

export type { Inbound, Inlet } from './channels/platform';
export { PLATFORMS } from './channels/platforms';
export { routesOf } from './http/openapi';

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
    ...[ChatTurns, Listener, Speaker, Requests, ChatCommands, ProfileCommand, News, TeamRooms, Pairings],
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
