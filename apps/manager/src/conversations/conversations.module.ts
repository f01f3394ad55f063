import { Module } from '@nestjs/common';
import { ConversationsController } from './conversations.controller';
import { StoredWorkspaces } from './stored-workspaces';

@Module({
  controllers: [ConversationsController],
  providers: [StoredWorkspaces],
  exports: [StoredWorkspaces],
})
export class ConversationsModule {}
