import { Bus } from '@convoke/bus';
import { Injectable, type CallHandler, type ExecutionContext, type NestInterceptor } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { Response } from 'express';
import { Observable } from 'rxjs';
import { ACCESS, refuseRun, type AccessRule, type GrantedRequest } from './access';
import { AccessWatch } from './access-watch';
import { Humans } from './humans';

/** Ends a request that is still open when its caller loses access: with the refusal, or by hanging up if the reply has begun. */
@Injectable()
export class AccessInterceptor implements NestInterceptor {
  constructor(
    private readonly reflector: Reflector,
    private readonly humans: Humans,
    private readonly access: AccessWatch,
    private readonly bus: Bus,
  ) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const rule = this.reflector.get<AccessRule | undefined>(ACCESS, context.getHandler());
    // An administrator's routes hold nothing open, and one who revokes their own token still gets the reply.
    if (!rule || rule.role === 'admin' || rule.ownWatch) return next.handle();
    const { granted, headers } = context.switchToHttp().getRequest<GrantedRequest>();
    const response = context.switchToHttp().getResponse<Response>();
    return new Observable((subscriber) => {
      const stop = this.access.watch({
        human: granted.human,
        admit: async () => {
          const human = await this.humans.authenticate(headers.authorization);
          if (granted.run && !rule.ownReach) await refuseRun(this.bus, human, granted.run);
          return human;
        },
        end: (reason) => (response.headersSent ? response.destroy() : subscriber.error(reason)),
      });
      if (response.closed) stop();
      else response.once('close', stop);
      return next.handle().subscribe(subscriber);
    });
  }
}
