import { Bus, MAX_SET_ASIDE } from '@convoke/bus';
import {
  defaultModelSchema,
  leadOf,
  MANAGER_TEAM,
  SERVICES,
  SYSTEM,
  type Principal,
  type SystemView,
  type UsageRow,
} from '@convoke/contracts';
import { askModel, resolveModel, SCRIPTED_MODEL } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { audit, NANO_PER_USD, RUN_INDEX, runs, SPEND } from '@convoke/state';
import { withModels } from '@convoke/teams';
import { Body, Controller, Delete, Get, HttpCode, Param, Post, Put, Query } from '@nestjs/common';
import pMap from 'p-map';
import { z } from 'zod';
import { Access, Caller, reachesRun } from '../access/access';
import { pageOfList, pageSchema, type Page } from '../http/paging';
import { Organisation } from '../teams/organisation';
import { Teams } from '../teams/teams';

const MAX_RUNS_COUNTED = 20_000;
const MODEL_TRIAL_MS = 120_000;
const daysSchema = z.object({ days: z.coerce.number().int().min(1).max(366).default(30) });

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
    const [alive, memory, { manager, all }] = await Promise.all([
      bus.presence.alive(),
      bus.redis.info('memory'),
      this.teams.organisation(),
    ]);
    const bytes = (field: string) => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(memory)?.[1] ?? 0);
    const { model = SCRIPTED_MODEL } = leadOf(withModels(manager, all, this.settings.env));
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
      redis: { used_bytes: bytes('used_memory'), max_bytes: bytes('maxmemory') || null },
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
    const choose = ({ manager }: Organisation) => {
      manager.models.default_model = model;
      if (base_url || api_key)
        manager.models.providers[name] = {
          base_url: base_url || undefined,
          api_key: api_key || undefined,
        };
    };
    const trial = await this.teams.organisation();
    choose(trial);
    const { providers } = this.teams.sealed(withModels(trial.manager, trial.all, this.settings.env)).models;
    const question = { system: 'You are "assistant".', text: 'Reply with the word OK.' };
    await askModel(await resolveModel(model, providers, this.settings.env), question, {
      signal: AbortSignal.timeout(MODEL_TRIAL_MS),
      secrets: this.secrets,
    });
    await this.teams.edit(caller.name, 'model.set', model, choose);
    return { model };
  }

  /** A run counts on the day on which it began. `complete` is false if there were too many to count. */
  @Get('usage')
  @Access('viewer')
  async usage(
    @Caller() caller: Principal,
    @Query({ schema: daysSchema }) { days }: z.infer<typeof daysSchema>,
  ) {
    const { read } = this.bus;
    const since = new Date(Date.now() - (days - 1) * 86_400_000).toISOString().slice(0, 10);
    const members = (await read.index(RUN_INDEX, MAX_RUNS_COUNTED)).filter((member) => member >= since);
    const rows = new Map<string, UsageRow>();
    const count = async (member: string) => {
      const id = member.split(' ')[1] as string;
      const [run, spent] = await Promise.all([read.get(runs(id)), read.counters(id)]);
      if (!run || !reachesRun(caller, run)) return;
      const [day, team] = [member.slice(0, 10), run.team === MANAGER_TEAM ? null : run.team];
      const row = rows.get(`${day} ${team}`) ?? {
        day,
        team,
        runs: 0,
        input_tokens: 0,
        cached_tokens: 0,
        cache_write_tokens: 0,
        output_tokens: 0,
        cost_usd: 0,
      };
      for (const field of [SPEND.input, SPEND.cached, SPEND.cacheWrite, SPEND.output])
        row[field] = (row[field] ?? 0) + spent(field);
      rows.set(`${day} ${team}`, {
        ...row,
        runs: row.runs + 1,
        cost_usd: row.cost_usd + spent(SPEND.cost) / NANO_PER_USD,
      });
    };
    await pMap(members, count, { concurrency: 100 });
    return {
      usage: [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row),
      complete: members.length < MAX_RUNS_COUNTED,
      next_cursor: null,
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
