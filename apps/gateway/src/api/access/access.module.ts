import { Module } from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import { AccessWatch } from './access-watch';
import { AccessGuard } from './access.guard';
import { AccessInterceptor } from './access.interceptor';
import { Humans } from './humans';
import { HumansController } from './humans.controller';
import { Sessions } from './sessions';
import { SessionsController, SignInController } from './sessions.controller';

@Module({
  controllers: [HumansController, SessionsController, SignInController],
  providers: [
    Humans,
    Sessions,
    AccessWatch,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_INTERCEPTOR, useClass: AccessInterceptor },
  ],
  exports: [Humans, AccessWatch],
})
export class AccessModule {}
