import { humanChangesSchema, humanSchema, type Human, type Principal } from '@convoke/contracts';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller } from './access';
import { Humans } from './humans';

@Controller('v1')
export class HumansController {
  constructor(private readonly humans: Humans) {}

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
  create(@Caller() caller: Principal, @Body({ schema: humanSchema }) human: Human) {
    return this.humans.create(caller, human);
  }

  @Patch('humans/:name')
  @Access('admin')
  update(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: humanChangesSchema }) changes: z.infer<typeof humanChangesSchema>,
  ) {
    return this.humans.update(caller, name, changes);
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
