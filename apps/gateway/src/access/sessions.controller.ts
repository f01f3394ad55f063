import { Readiness } from '@convoke/platform';
import { Body, Controller, Post, Req, SetMetadata } from '@nestjs/common';
import type { Request } from 'express';
import { z } from 'zod';
import { Access } from './access';
import { Humans } from './humans';
import { Sessions } from './sessions';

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
}
