import { Bus } from '@convoke/bus';
import { ADMIN, Problem, SYSTEM, type Principal, type SessionView } from '@convoke/contracts';
import { audit, humans, isAddedHuman } from '@convoke/domain/access';
import { sha256 } from '@convoke/workspace';
import { Controller, Delete, Get, HttpCode, Param, Post, Query, Req } from '@nestjs/common';
import type { Request } from 'express';
import { z } from 'zod';
import { Access, Caller, refuseRole } from './access';
import { enlistEarlySessions } from './early-sessions';
import { credentialsOf } from './human-records';
import { bearerIn, Humans } from './humans';
import { byLastSeen, SESSION_PREFIX, Sessions } from './sessions';
import { Tokens } from './tokens';

const listSchema = z.object({ all: z.stringbool().default(false) });

/** A program that acts for someone with the administrator's token has the administrator's sessions. */
const ownName = (caller: Principal) => (isAddedHuman(caller) ? caller.name : ADMIN.name);

@Controller('v1')
export class SessionsController {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
    private readonly sessions: Sessions,
    private readonly tokens: Tokens,
  ) {}

  @Post('sign-in-codes')
  @Access('viewer')
  async issue(@Req() request: Request) {
    const token = bearerIn(request.headers.authorization);
    // Otherwise a copy of a session could outlast its signing out.
    if (token.startsWith(SESSION_PREFIX))
      throw new Problem('forbidden', 'A session cannot open another. Ask for the code with your token.');
    return { code: await this.sessions.issueCode(sha256(token)) };
  }

  @Get('sessions')
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Query({ schema: listSchema }) { all }: z.infer<typeof listSchema>,
    @Req() request: Request,
  ) {
    if (all) refuseRole(caller, 'admin');
    const holders = await this.holders();
    const tokenHashes = holders.flatMap(({ token }) => token ?? []);
    await enlistEarlySessions(this.bus, this.sessions, tokenHashes);
    const current = sha256(bearerIn(request.headers.authorization));
    const lists = holders
      .filter(({ name }) => all || name === ownName(caller))
      .flatMap(({ name, credentials }) =>
        credentials.map(async (credential) =>
          (await this.sessions.of(credential)).map((each): SessionView => ({
            ...each,
            human: name,
            current: each.id === current,
          })),
        ),
      );
    return { sessions: (await Promise.all(lists)).flat().sort(byLastSeen), next_cursor: null };
  }

  /** One that has ended already is no fault. It is not watched, so whoever ends their own still gets the reply. */
  @Delete('sessions/:id')
  @Access('viewer', { ownWatch: true })
  @HttpCode(204)
  async end(@Caller() caller: Principal, @Param('id') id: string) {
    const credential = /^[0-9a-f]{64}$/.test(id) && (await this.sessions.credentialOf(id));
    const holder = credential && (await this.holders()).find((each) => each.credentials.includes(credential));
    if (!holder) return;
    if (holder.name !== ownName(caller)) refuseRole(caller, 'admin');
    await this.sessions.end(id);
    await this.bus.transact(SYSTEM, (change) => audit(change, caller.name, 'session.end', holder.name));
  }

  @Get('tokens')
  @Access('admin')
  async listTokens() {
    return { tokens: await this.tokens.list(), next_cursor: null };
  }

  @Delete('tokens/:id')
  @Access('admin')
  @HttpCode(204)
  endToken(@Caller() caller: Principal, @Param('id') id: string) {
    return this.tokens.end(caller, id);
  }

  private async holders() {
    const { adminCredential } = this.humans;
    return [
      { name: ADMIN.name, token: adminCredential, credentials: [adminCredential] },
      ...(await this.bus.read.all(humans, SYSTEM)).map((human) => ({
        name: human.name,
        token: human.token_sha256,
        credentials: credentialsOf(human),
      })),
    ];
  }
}
