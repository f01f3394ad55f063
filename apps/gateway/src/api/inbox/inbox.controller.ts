import { Bus } from '@convoke/bus';
import { dismissAllSchema, Problem, type Principal, type Run } from '@convoke/contracts';
import { failureMember, hasFailed } from '@convoke/domain/lists';
import { Body, Controller, Get, HttpCode, Post } from '@nestjs/common';
import type { z } from 'zod';
import { Access, Caller, TheRun } from '../access/access';
import { dismiss } from './dismissals';
import { inboxOf } from './inbox';

@Controller('v1/inbox')
export class InboxController {
  constructor(private readonly bus: Bus) {}

  @Get()
  @Access('viewer')
  show(@Caller() caller: Principal) {
    return inboxOf(this.bus, caller);
  }

  @Post('dismiss')
  @Access('operator')
  @HttpCode(204)
  dismissAll(
    @Caller() caller: Principal,
    @Body({ schema: dismissAllSchema }) { until }: z.infer<typeof dismissAllSchema>,
  ) {
    // A time to come would hide failures that have not happened yet.
    const through = new Date(Math.min(Date.parse(until), Date.now())).toISOString();
    return dismiss(this.bus, caller, { through: `${through}~` });
  }

  @Post(':run/dismiss')
  @Access('operator')
  @HttpCode(204)
  dismissOne(@Caller() caller: Principal, @TheRun() run: Run) {
    if (!hasFailed(run))
      throw new Problem(
        'conflict',
        `${run.id} has not failed. A run that waits leaves the inbox when it goes on.`,
      );
    return dismiss(this.bus, caller, { single: [failureMember(run)] });
  }
}
