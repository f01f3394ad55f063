import { Problem } from '@convoke/contracts';
import { Readiness } from '@convoke/platform';
import { Body, Controller, HttpCode, Post, Req, SetMetadata } from '@nestjs/common';
import type { Request } from 'express';
import { z } from 'zod';
import { Access } from './access';
import { bearerIn, Humans } from './humans';
import { SESSION_PREFIX, Sessions } from './sessions';

const codeSchema = z.strictObject({ code: z.string().max(200) });

@Controller()
export class SessionsController {
  constructor(
    private readonly humans: Humans,
    private readonly sessions: Sessions,
  ) {}

  @Post('v1/sign-in-codes')
  @Access('viewer')
  async issue(@Req() request: Request) {
    // Otherwise a copy of a session could outlast its signing out.
    if (bearerIn(request.headers.authorization).startsWith(SESSION_PREFIX))
      throw new Problem('forbidden', 'A session cannot open another. Ask for the code with your token.');
    return {
      code: await this.sessions.issueCode(await this.humans.hashOfToken(request.headers.authorization)),
    };
  }
}

@Controller()
@SetMetadata(Readiness.OPEN, true)
export class SignInController {
  constructor(private readonly sessions: Sessions) {}

  @Post('sign-in')
  async signIn(@Body({ schema: codeSchema }) { code }: z.infer<typeof codeSchema>) {
    return { token: await this.sessions.open(code) };
  }

  /** Ends the session that is sent as the bearer token. */
  @Post('sign-out')
  @HttpCode(204)
  async signOut(@Req() request: Request) {
    const session = bearerIn(request.headers.authorization);
    if (!session.startsWith(SESSION_PREFIX))
      throw new Problem('invalid', 'Only a session can sign out. `convoke humans token` replaces a token.');
    await this.sessions.close(session);
  }
}
