import { Bus } from '@convoke/bus';
import { humanChangesSchema, newHumanSchema, type Principal } from '@convoke/contracts';
import { readDefinitions } from '@convoke/domain/definitions';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { Access, Caller } from './access';
import { dependentsOfHuman } from './human-dependents';
import { viewOfHuman } from './human-records';
import { Humans } from './humans';
import { checkReach } from './reach-names';
import { Sessions } from './sessions';
import { SingleSignOn } from './sso/single-sign-on';

@Controller('v1')
export class HumansController {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
    private readonly sessions: Sessions,
    private readonly sso: SingleSignOn,
  ) {}

  @Get('me')
  @Access('viewer')
  me(@Caller() caller: Principal) {
    return caller;
  }

  @Get('humans')
  @Access('admin')
  async list() {
    return { humans: await this.humans.list(), next_cursor: null };
  }

  @Get('humans/:name')
  @Access('admin')
  @Tagged()
  async show(@Param('name') name: string) {
    return viewOfHuman(await this.humans.require(name));
  }

  @Post('humans')
  @Access('admin')
  async create(
    @Caller() caller: Principal,
    @Body({ schema: newHumanSchema }) { token, sso, ...human }: z.infer<typeof newHumanSchema>,
  ) {
    const warnings = checkReach(human.reach, await readDefinitions(this.bus));
    const link = sso && this.sso.linkTo(sso);
    return { ...(await this.humans.create(caller, { ...human, sso: link }, token)), warnings };
  }

  @Patch('humans/:name')
  @Access('admin')
  @Conditional()
  async update(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: humanChangesSchema }) { sso, ...changes }: z.infer<typeof humanChangesSchema>,
    @IfMatch() ifMatch?: string,
  ) {
    const earlier = await this.humans.require(name);
    const warnings = checkReach(
      changes.reach ?? 'everything',
      await readDefinitions(this.bus),
      earlier.reach,
    );
    const edits = sso === undefined ? changes : { ...changes, sso: sso ? this.sso.linkTo(sso) : undefined };
    const human = await this.humans.update(caller, name, edits, ifMatch);
    if (human.sso?.from_claims && (changes.role ?? changes.reach))
      warnings.push(`The next single sign-on of ${human.name} sets their role and reach from its claims.`);
    return { ...human, warnings };
  }

  @Get('humans/:name/dependents')
  @Access('admin')
  async dependents(@Param('name') name: string) {
    const dependents = await dependentsOfHuman(this.bus, this.sessions, await this.humans.require(name));
    return { dependents, next_cursor: null };
  }

  @Delete('humans/:name')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  remove(@Caller() caller: Principal, @Param('name') name: string, @IfMatch() ifMatch?: string) {
    return this.humans.remove(caller, name, ifMatch);
  }

  @Post('humans/:name/token')
  @Access('admin')
  issueToken(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.issueToken(caller, name);
  }

  @Delete('humans/:name/token')
  @Access('admin')
  revoke(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.revoke(caller, name);
  }

  @Post('humans/:name/restore')
  @Access('admin')
  @HttpCode(200)
  restore(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.restore(caller, name);
  }

  @Post('humans/:name/sign-in-link')
  @Access('admin')
  issueLink(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.issueLink(caller, name);
  }

  @Delete('humans/:name/identities/:identity')
  @Access('admin')
  unpair(@Caller() caller: Principal, @Param('name') name: string, @Param('identity') identity: string) {
    return this.humans.unpair(caller, name, identity);
  }
}
