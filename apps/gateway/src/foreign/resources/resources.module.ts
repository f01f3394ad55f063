import { Module } from '@nestjs/common';
import { AccessModule } from '../../api/access/access.module';
import { TeamsModule } from '../../api/teams/teams.module';
import { ChannelsModule } from '../../chat/core/channels/channels.module';
import { ApplyController } from './apply.controller';

@Module({ imports: [AccessModule, ChannelsModule, TeamsModule], controllers: [ApplyController] })
export class ResourcesModule {}
