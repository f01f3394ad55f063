import { Module } from '@nestjs/common';
import { ChannelsModule } from '../../chat/core/channels/channels.module';
import { AccessModule } from '../access/access.module';
import { TeamsModule } from '../teams/teams.module';
import { ControlsController } from './controls.controller';
import { ConversationsController } from './conversations.controller';
import { EventsController } from './events.controller';
import { FilesController } from './files.controller';
import { FollowUps } from './intake/follow-ups';
import { Intake } from './intake/intake';
import { NewRuns } from './intake/new-runs';
import { Overload } from './overload';
import { Retries } from './retries';
import { RunWaiter } from './run-waiter';
import { RunsController } from './runs.controller';
import { Snapshots } from './snapshots';

@Module({
  imports: [AccessModule, ChannelsModule, TeamsModule],
  controllers: [
    RunsController,
    ControlsController,
    EventsController,
    FilesController,
    ConversationsController,
  ],
  providers: [Intake, NewRuns, FollowUps, Overload, Retries, RunWaiter, Snapshots],
  exports: [Intake, Retries, Snapshots],
})
export class RunsModule {}
