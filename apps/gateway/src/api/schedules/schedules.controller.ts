import { Bus } from '@convoke/bus';
import { MANAGER_TEAM, Problem, reaches, scheduleSchema, SYSTEM, type Principal } from '@convoke/contracts';
import { scheduleNamed, schedules } from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Delete, Get, HttpCode, Param, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { Channels } from '../../chat/core/channels/channels';
import { validated } from '../http/bodies';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';
import { ownSchedule } from './schedule-owners';

const bodySchema = scheduleSchema.partial({ name: true });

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
    return { schedules: items.map(({ running, ...view }) => view), next_cursor };
  }

  @Put(':name')
  @Access('admin')
  async put(
    @Caller() caller: Principal,
    @Param('name') name: string,
    @Body({ schema: bodySchema }) body: z.infer<typeof bodySchema>,
  ) {
    const schedule = validated(scheduleSchema, { ...body, name, task: this.secrets.redact(body.task) });
    const { team, deliver_to: target } = schedule;
    if (team) await this.teams.named(team, () => true);
    if (target && !(await this.channels.named(target.channel)))
      throw new Problem('not_found', `There is no channel "${target.channel}".`);
    await this.bus.ask(SYSTEM, 'schedule.change_requested', { by: caller.name, name, schedule });
    await ownSchedule(this.bus, caller, schedule);
    return { ...(await this.bus.read.get(scheduleNamed(name))), running: undefined };
  }

  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  remove(@Caller() caller: Principal, @Param('name') name: string) {
    return this.bus.ask(SYSTEM, 'schedule.change_requested', { by: caller.name, name, schedule: null });
  }
}
