import { Bus } from '@convoke/bus';
import {
  MANAGER_TEAM,
  Problem,
  reaches,
  scheduleSchema,
  SYSTEM,
  type Principal,
  type ScheduleView,
} from '@convoke/contracts';
import {
  etagOfSchedule,
  scheduleIn,
  scheduleNamed,
  schedules,
  type ScheduleRecord,
} from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Channels } from '../../chat/core/channels/channels';
import { validated } from '../http/bodies';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';
import { lastRunOf } from './last-run';

const bodySchema = scheduleSchema.partial({ name: true });

const viewOf = async (bus: Bus, caller: Principal, record: ScheduleRecord): Promise<ScheduleView> => ({
  ...scheduleIn(record),
  meaning: (await import('./cron-meaning')).meaningOf(record.cron),
  next_at: record.next_at,
  last: await lastRunOf(bus, caller, record),
  etag: etagOfSchedule(record),
});

@Controller('v1/schedules')
export class SchedulesController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly channels: Channels,
    private readonly secrets: Secrets,
  ) {}

  @Get()
  @Access('viewer')
  async list(@Caller() caller: Principal, @Query({ schema: pageSchema }) page: Page) {
    const visible = (await this.bus.read.all(schedules, SYSTEM)).filter(({ team = MANAGER_TEAM }) =>
      reaches(caller, team),
    );
    const { items, next_cursor } = pageOfList(visible, ({ name }) => name, page);
    return {
      schedules: await Promise.all(items.map((record) => viewOf(this.bus, caller, record))),
      next_cursor,
    };
  }

  @Get(':name')
  @Access('viewer')
  @Tagged()
  async show(@Caller() caller: Principal, @Param('name') name: string) {
    const record = await this.bus.read.get(scheduleNamed(name));
    if (!record || !reaches(caller, record.team ?? MANAGER_TEAM))
      throw new Problem('not_found', `There is no schedule "${name}".`);
    return viewOf(this.bus, caller, record);
  }

  @Put(':name')
  @Access('admin')
  @Conditional()
  async put(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: bodySchema }) body: z.infer<typeof bodySchema>,
    @IfMatch() if_match?: string,
  ) {
    const schedule = validated(scheduleSchema, { ...body, name, task: this.secrets.redact(body.task) });
    const { team, deliver_to: target, enabled } = schedule;
    // An earlier release left schedules behind when their team or channel went, and those can still be paused.
    const paused = enabled ? undefined : await this.bus.read.get(scheduleNamed(name));
    if (team && team !== paused?.team) await this.teams.named(team, () => true);
    if (
      target &&
      target.channel !== paused?.deliver_to?.channel &&
      !(await this.channels.named(target.channel))
    )
      throw new Problem('not_found', `There is no channel "${target.channel}".`);
    await this.bus.ask(SYSTEM, 'schedule.change_requested', {
      by: caller.name,
      name,
      schedule,
      saved_by: caller,
      if_match,
    });
    return this.show(caller, name);
  }

  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  @Conditional()
  remove(@Caller() caller: Principal, @Param('name') name: string, @IfMatch() if_match?: string) {
    return this.bus.ask(SYSTEM, 'schedule.change_requested', {
      by: caller.name,
      name,
      schedule: null,
      if_match,
    });
  }
}
