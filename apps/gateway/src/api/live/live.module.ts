import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module';
import { Feed } from './feed';
import { FeedController } from './feed.controller';

@Module({ imports: [AccessModule], controllers: [FeedController], providers: [Feed], exports: [Feed] })
export class LiveModule {}
