import { Bus, MAX_SET_ASIDE } from '@convoke/bus';
import {
  defaultModelSchema,
  leadOf,
  MANAGER_TEAM,
  SERVICES,
  SYSTEM,
  type Principal,
  type SystemView,
  type Team,
} from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { askModel, resolveModel, SCRIPTED_MODEL } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { withProviderCredentials } from '@convoke/secrets';
import { withModels } from '@convoke/teams';
import { Body, Controller, Delete, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import { z } from 'zod';
import { Access, Caller } from '../access/access';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Teams } from '../teams/teams';

const MODEL_TRIAL_MS = 120_000;

@Controller('v1')
export class SystemController {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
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

  /** Nothing is stored unless the model answers. */
  @Put('model')
  @Access('admin')
  async setModel(
    @Caller() caller: Principal,
    @Body({ schema: defaultModelSchema }) { model, base_url, api_key }: z.infer<typeof defaultModelSchema>,
  ) {
    const [name = ''] = model.split('/');
    const { all } = await this.teams.definitions();
    const given = { base_url: base_url || undefined, api_key: api_key || undefined };
    const provider = base_url || api_key ? withProviderCredentials(given, this.secrets.sealField) : undefined;
    const providers = {
      ...withModels(all[0] as Team, all, this.settings.env).models.providers,
      ...(provider && { [name]: provider }),
    };
    const question = { system: 'You are "assistant".', text: 'Reply with the word OK.' };
    await askModel(await resolveModel(model, providers, this.settings.env), question, {
      signal: AbortSignal.timeout(MODEL_TRIAL_MS),
      secrets: this.secrets,
    });
    const connecting = provider
      ? [{ edit: 'put_provider', team: MANAGER_TEAM, name, provider } as const]
      : [];
    await this.teams.edit(caller.name, 'model.set', model, ...connecting, {
      edit: 'set_default_model',
      model,
    });
    return { model };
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
