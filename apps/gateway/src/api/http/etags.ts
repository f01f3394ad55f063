import { ONLY_IF_NEW } from '@convoke/domain/definitions';
import {
  applyDecorators,
  createParamDecorator,
  UseInterceptors,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { Request, Response } from 'express';
import { tap } from 'rxjs';

export const IfMatch = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const request = context.switchToHttp().getRequest<Request>();
  return request.get('If-Match') ?? (request.get('If-None-Match') === '*' ? ONLY_IF_NEW : undefined);
});

const sendsEtag: NestInterceptor = {
  intercept: (context, next) =>
    next.handle().pipe(
      tap((reply: { etag?: string } | undefined) => {
        // A tag covers the definition and not its status, so no cache may answer by it.
        if (reply?.etag)
          context
            .switchToHttp()
            .getResponse<Response>()
            .set({ ETag: reply.etag, 'Cache-Control': 'no-store' });
      }),
    ),
};

/** Sends the reply's `etag` as a header too. */
export const Tagged = () => UseInterceptors(sendsEtag);

/** For a write whose handler takes `IfMatch`. */
export const Conditional = () =>
  applyDecorators(
    Tagged(),
    ApiHeader({ name: 'If-Match', description: 'An ETag. With a stale one, the answer is 412' }),
  );
