import { scheduleSchema } from '@convoke/contracts';
import { Controller, Get, Query } from '@nestjs/common';
import type { z } from 'zod';
import { Access } from '../access/access';

const TIMES_SHOWN = 3;
const querySchema = scheduleSchema.pick({ cron: true, time_zone: true });

@Controller('v1/schedule-times')
export class ScheduleTimesController {
  /** By the scheduler's own reading of the line, so a form shows what will happen. */
  @Get()
  @Access('viewer')
  async show(@Query({ schema: querySchema }) { cron, time_zone }: z.infer<typeof querySchema>) {
    const { nextTimes } = await import('@convoke/domain/cron');
    const { meaningOf } = await import('./cron-meaning');
    const times = nextTimes({ cron, time_zone }, Date.now(), TIMES_SHOWN);
    return { meaning: meaningOf(cron), time_zone, times };
  }
}
