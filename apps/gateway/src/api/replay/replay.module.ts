import { Module } from '@nestjs/common';
import { RunsModule } from '../runs/runs.module';
import { TeamsModule } from '../teams/teams.module';
import { Recorder } from './recorder';
import { Replays } from './replays';
import { ReplaysController } from './replays.controller';

@Module({
  imports: [RunsModule, TeamsModule],
  controllers: [ReplaysController],
  providers: [Recorder, Replays],
})
export class ReplayModule {}
