import { Bus, MAX_SET_ASIDE } from '@convoke/bus';
import { leadOf, SERVICES, SYSTEM, type Principal, type SystemView, type Team } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { SCRIPTED_MODEL } from '@convoke/models';
import { Settings } from '@convoke/platform';
import { withModels } from '@convoke/teams';
import { Controller, Delete, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { Access, Caller } from '../access/access';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';

@Controller('v1')
export class SystemController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly settings: Settings,
  ) {}

  @Get('system')
  @Access('viewer')
  async show(): Promise<SystemView> {
    const { bus } = this;
    const [alive, memory, { all }] = await Promise.all([
      bus.presence.alive(),
      bus.read.memory(),
      this.teams.definitions(),
    ]);

    const { model = SCRIPTED_MODEL } = leadOf(withModels(all[0] as Team, all, this.settings.env));
    const services = SERVICES.map(async (name) => {
      const { events, turns } = await bus.read.backlog(name);
      return {
        name,
        replicas: alive.filter((each) => each === name).length,
        events_waiting: events,
        turns_waiting: turns,
      };
    });
    return {
      model: model === SCRIPTED_MODEL ? null : model,
      services: await Promise.all(services),
      redis: { used_bytes: memory.used, max_bytes: memory.max },
    };
  }

  @Get('set-aside')
  @Access('admin')
  async setAside(@Query({ schema: pageSchema }) page: Page) {
    const { items, next_cursor } = pageOfList(
      await this.bus.setAside(MAX_SET_ASIDE),
      ({ at, id }) => `${at} ${id}`,
      page,
    );
    return { entries: items, next_cursor };
  }

  @Post('set-aside/:id/retry')
  @Access('admin')
  @HttpCode(204)
  retry(@Caller() caller: Principal, @Param('id') id: string) {
    return this.take(caller, id, true);
  }

  @Delete('set-aside/:id')
  @Access('admin')
  @HttpCode(204)
  dismiss(@Caller() caller: Principal, @Param('id') id: string) {
    return this.take(caller, id, false);
  }

  private async take(caller: Principal, id: string, retry: boolean): Promise<void> {
    await this.bus.takeSetAside(id, retry);
    await this.bus.transact(SYSTEM, (change) =>
      audit(change, caller.name, retry ? 'set_aside.retry' : 'set_aside.delete', id),
    );
  }
}
