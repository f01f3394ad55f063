import {
  Problem,
  signInSchema,
  SSO_CALLBACK_PATH,
  ssoBeginSchema,
  ssoFinishSchema,
} from '@convoke/contracts';
import { Readiness } from '@convoke/platform';
import { sha256 } from '@convoke/workspace';
import { Body, Controller, Get, HttpCode, Post, Req, Res, SetMetadata } from '@nestjs/common';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { bearerIn } from './humans';
import { SESSION_PREFIX, Sessions } from './sessions';
import { SingleSignOn } from './sso/single-sign-on';

@Controller()
@SetMetadata(Readiness.OPEN, true)
export class SignInController {
  constructor(
    private readonly sessions: Sessions,
    private readonly sso: SingleSignOn,
  ) {}

  @Get('sign-in')
  ways() {
    return { sso: this.sso.settings !== undefined };
  }

  @Post('sign-in')
  async signIn(
    @Body({ schema: signInSchema }) { code, pasted }: z.infer<typeof signInSchema>,
    @Req() request: Request,
  ) {
    const credential = await this.sessions.redeem(code);
    return {
      token: await this.sessions.open(credential, pasted ? 'token' : 'link', request.get('User-Agent')),
    };
  }

  @Post('sign-in/sso')
  @HttpCode(200)
  begin(@Body({ schema: ssoBeginSchema }) { origin }: z.infer<typeof ssoBeginSchema>) {
    return this.sso.begin(new URL(origin).origin);
  }

  /** Only the browser that began can finish, so the issuer's answer is handed on to the dashboard. */
  @Get(SSO_CALLBACK_PATH)
  callback(@Req() request: Request, @Res() response: Response) {
    const query = new URL(request.originalUrl, 'http://gateway').searchParams.toString();
    response.set({ 'Cache-Control': 'no-store', 'Referrer-Policy': 'no-referrer' });
    response.location(`/#sso=${query}`).status(303).end();
  }

  @Post('sign-in/sso/finish')
  async finish(
    @Body({ schema: ssoFinishSchema }) { attempt, query }: z.infer<typeof ssoFinishSchema>,
    @Req() request: Request,
  ) {
    return { token: await this.sso.finish(attempt, query, request.get('User-Agent')) };
  }

  /** Ends the session that is sent as the bearer token. */
  @Post('sign-out')
  @HttpCode(204)
  async signOut(@Req() request: Request) {
    const session = bearerIn(request.headers.authorization);
    if (!session.startsWith(SESSION_PREFIX))
      throw new Problem('invalid', 'Only a session can sign out. `convoke humans token` replaces a token.');
    await this.sessions.end(sha256(session));
  }
}
