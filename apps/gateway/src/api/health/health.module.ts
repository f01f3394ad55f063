import { Module, RequestMethod, type MiddlewareConsumer, type NestModule } from '@nestjs/common';
import { ChannelsModule } from '../../chat/core/channels/channels.module';
import { HealthReportController } from './health.controller';
import { RedisFirst, StoreProbes } from './store-probes';

@Module({ imports: [ChannelsModule], controllers: [HealthReportController], providers: [StoreProbes] })
export class HealthModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer
      .apply(RedisFirst)
      .forRoutes(...['v1/health', 'v1/system'].map((path) => ({ path, method: RequestMethod.GET })));
  }
}
