import { startService, type StartOptions } from '@convoke/platform';
import { Module } from '@nestjs/common';
import { AccessModule } from './api/access/access.module';
import { AgentsModule } from './api/agents/agents.module';
import { ApprovalsModule } from './api/approvals/approvals.module';
import { parseJsonBodies } from './api/http/bodies';
import { serveDashboard } from './api/http/dashboard';
import { ConnectionsModule } from './api/connections/connections.module';
import { HttpModule } from './api/http/http.module';
import { serveOpenApi } from './api/http/serve-openapi';
import { InboxModule } from './api/inbox/inbox.module';
import { ListsModule } from './api/lists/lists.module';
import { LiveModule } from './api/live/live.module';
import { McpLoginsModule } from './api/mcp-logins/mcp-logins.module';
import { MemoryModule } from './api/memory/memory.module';
import { ReplayModule } from './api/replay/replay.module';
import { ReviewModule } from './api/review/review.module';
import { RunsModule } from './api/runs/runs.module';
import { SchedulesModule } from './api/schedules/schedules.module';
import { SkillsModule } from './api/skills/skills.module';
import { SystemModule } from './api/system/system.module';
import { TasksModule } from './api/tasks/tasks.module';
import { StartUpModule } from './api/teams/start-up.module';
import { TeamsModule } from './api/teams/teams.module';
import { ChannelsModule } from './chat/core/channels/channels.module';
import { ChatModule } from './chat/core/chat.module';
import { ResourcesModule } from './foreign/resources/resources.module';
import { SocketModule } from './foreign/socket/socket.module';
import { A2aModule } from './protocols/a2a/a2a.module';
import { McpModule } from './protocols/mcp/mcp.module';
import { OpenAiModule } from './protocols/openai/openai.module';

export type { Inbound } from './chat/core/platform/inbound';
export type { InboundSink } from './chat/core/platform/platform';
export { PLATFORMS } from './chat/platforms';

const API = [
  AccessModule,
  AgentsModule,
  ApprovalsModule,
  ConnectionsModule,
  HttpModule,
  InboxModule,
  ListsModule,
  LiveModule,
  McpLoginsModule,
  MemoryModule,
  ReplayModule,
  ReviewModule,
  RunsModule,
  SchedulesModule,
  SkillsModule,
  SystemModule,
  TasksModule,
  TeamsModule,
];
const CHAT = [ChannelsModule, ChatModule];
const PROTOCOLS = [A2aModule, McpModule, OpenAiModule];
const FOREIGN = [ResourcesModule, SocketModule];

@Module({ imports: [...API, ...CHAT, ...PROTOCOLS, ...FOREIGN] })
class GatewayModule {}

export function start(options: StartOptions) {
  return startService(
    {
      name: 'gateway',
      module: { module: GatewayModule, imports: [StartUpModule.applying(options.teams ?? [])] },
      configure(app) {
        parseJsonBodies(app);
        serveDashboard(app);
        serveOpenApi(app);
      },
    },
    options,
  );
}
