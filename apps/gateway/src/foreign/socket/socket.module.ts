import { Module } from '@nestjs/common';
import { AccessModule } from '../../api/access/access.module';
import { LiveModule } from '../../api/live/live.module';
import { RunsModule } from '../../api/runs/runs.module';
import { TasksModule } from '../../api/tasks/tasks.module';
import { TeamsModule } from '../../api/teams/teams.module';
import { SocketServer } from './socket-server';

@Module({
  imports: [AccessModule, LiveModule, RunsModule, TasksModule, TeamsModule],
  providers: [SocketServer],
})
export class SocketModule {}
