import { Module } from '@nestjs/common';
import { TeamsModule } from '../../../api/teams/teams.module';
import { Channels } from './channels';
import { ChannelsController } from './channels.controller';
import { Connections } from './connections';
import { InboundSinks } from './inbound-sinks';
import { WebhooksController } from './webhooks.controller';

@Module({
  imports: [TeamsModule],
  controllers: [ChannelsController, WebhooksController],
  providers: [Channels, Connections, InboundSinks],
  exports: [Channels],
})
export class ChannelsModule {}
