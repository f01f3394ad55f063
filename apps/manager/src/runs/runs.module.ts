import { Module } from '@nestjs/common';
import { ConversationsModule } from '../conversations/conversations.module';
import { RunLife } from './run-life';
import { RunsController } from './runs.controller';

@Module({ imports: [ConversationsModule], controllers: [RunsController], providers: [RunLife] })
export class RunsModule {}
