import { Module } from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import { AccessWatch } from './access-watch';
import { AccessGuard } from './access.guard';
import { AccessInterceptor } from './access.interceptor';
import { Humans } from './humans';
import { HumansController } from './humans.controller';
import { Sessions } from './sessions';
import { SessionsController } from './sessions.controller';
import { SignInController } from './sign-in.controller';
import { SingleSignOn } from './sso/single-sign-on';
import { SsoController } from './sso/sso.controller';
import { Tokens } from './tokens';

@Module({
  controllers: [HumansController, SessionsController, SignInController, SsoController],
  providers: [
    Humans,
    Sessions,
    SingleSignOn,
    Tokens,
    AccessWatch,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_INTERCEPTOR, useClass: AccessInterceptor },
  ],
  exports: [Humans, AccessWatch],
})
export class AccessModule {}
