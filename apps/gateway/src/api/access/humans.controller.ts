import { Bus } from '@convoke/bus';
import { humanChangesSchema, humanSchema, type Human, type Principal } from '@convoke/contracts';
import { humanNamed } from '@convoke/domain/access';
import { readDefinitions } from '@convoke/domain/definitions';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller } from './access';
import { Humans } from './humans';
import { checkReach } from './reach-names';

@Controller('v1')
export class HumansController {
  constructor(
    private readonly bus: Bus,
    private readonly humans: Humans,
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

  @Post('humans')
  @Access('admin')
  async create(@Caller() caller: Principal, @Body({ schema: humanSchema }) human: Human) {
    const warnings = checkReach(human.reach, await readDefinitions(this.bus));
    return { ...(await this.humans.create(caller, human)), warnings };
  }

  @Patch('humans/:name')
  @Access('admin')
  async update(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: humanChangesSchema }) changes: z.infer<typeof humanChangesSchema>,
  ) {
    const earlier = await this.bus.read.get(humanNamed(name));
    const warnings = checkReach(
      changes.reach ?? 'everything',
      await readDefinitions(this.bus),
      earlier?.reach,
    );
    return { ...(await this.humans.update(caller, name, changes)), warnings };
  }

  @Delete('humans/:name')
  @Access('admin')
  @HttpCode(204)
  remove(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.remove(caller, name);
  }

  @Post('humans/:name/token')
  @Access('admin')
  issueToken(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.issueToken(caller, name);
  }

  @Delete('humans/:name/token')
  @Access('admin')
  revokeToken(@Caller() caller: Principal, @Param('name') name: string) {
    return this.humans.revokeToken(caller, name);
  }
}
