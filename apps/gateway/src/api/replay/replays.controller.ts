import { Bus } from '@convoke/bus';
import {
  forkRequestSchema,
  MAX_RECORDING_BYTES,
  replayRequestSchema,
  type ForkRequest,
  type Principal,
  type Run,
} from '@convoke/contracts';
import { viewOfRun } from '@convoke/domain/runs';
import { megabytes } from '@convoke/workspace';
import { Body, Controller, Get, Header, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller, TheRun } from '../access/access';
import { Recorder, tooLarge } from './recorder';
import { Replays } from './replays';

/** A recording holds teams' definitions, so these are for administrators. */
@Controller('v1')
export class ReplaysController {
  constructor(
    private readonly bus: Bus,
    private readonly recorder: Recorder,
    private readonly replays: Replays,
  ) {}

  @Get('runs/:run/recording')
  @Access('admin')
  @Header('Content-Type', 'application/json')
  async recording(@TheRun() run: Run) {
    const json = JSON.stringify(this.recorder.withoutSecrets(await this.recorder.record(run)));
    if (Buffer.byteLength(json) > MAX_RECORDING_BYTES) throw tooLarge(run, megabytes(MAX_RECORDING_BYTES));
    return json;
  }

  @Post('replays')
  @Access('admin')
  async verify(
    @Caller() human: Principal,
    @Body({ schema: replayRequestSchema }) { recording, definition }: z.infer<typeof replayRequestSchema>,
  ) {
    return viewOfRun(this.bus, await this.replays.verify(human, recording, definition));
  }

  @Post('runs/:run/forks')
  @Access('admin')
  async fork(
    @Caller() human: Principal,
    @TheRun() run: Run,
    @Body({ schema: forkRequestSchema }) request: ForkRequest,
  ) {
    return viewOfRun(this.bus, await this.replays.fork(human, await this.recorder.record(run), request));
  }
}
