import { pairingRequestSchema, type Principal } from '@convoke/contracts';
import { Body, Controller, Delete, Get, HttpCode, Param, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller } from '../../../api/access/access';
import { Pairings } from './pairings';

@Controller('v1')
export class PairingsController {
  constructor(private readonly pairings: Pairings) {}

  @Get('pairings')
  @Access('admin')
  async listPairings() {
    return { pairings: await this.pairings.pending(), next_cursor: null };
  }

  @Post('pairings/:code/approve')
  @Access('admin')
  @HttpCode(200)
  pair(
    @Caller() caller: Principal,
    @Param('code') code: string,
    @Body({ schema: pairingRequestSchema }) body: z.infer<typeof pairingRequestSchema>,
  ) {
    return this.pairings.approve(caller, code, body);
  }

  @Delete('pairings/:code')
  @Access('admin')
  @HttpCode(204)
  refuse(@Caller() caller: Principal, @Param('code') code: string) {
    return this.pairings.refuse(caller, code);
  }
}
