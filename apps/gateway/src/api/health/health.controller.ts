import { Bus } from '@convoke/bus';
import { needsAttention, Problem, SYSTEM, type HealthReport, type Principal } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { providerSightings, replicaSightings } from '@convoke/domain/health';
import { Secrets } from '@convoke/platform';
import { Controller, Delete, Get, HttpCode, Param } from '@nestjs/common';
import { Channels } from '../../chat/core/channels/channels';
import { Access, Caller } from '../access/access';
import { checkChannel, checkProviders } from './connection-checks';
import { timeOf } from './inspection';
import { checkSchedules } from './schedule-checks';
import { checkServices, checkSetAside } from './service-checks';
import { checkBackup, checkFileStore, checkRedis } from './store-checks';
import { StoreProbes } from './store-probes';

@Controller('v1/health')
export class HealthReportController {
  constructor(
    private readonly bus: Bus,
    private readonly probes: StoreProbes,
    private readonly channels: Channels,
    private readonly secrets: Secrets,
  ) {}

  @Get()
  @Access('viewer')
  async report(@Caller() caller: Principal): Promise<HealthReport> {
    const inspection = { bus: this.bus, caller, nowMs: await this.bus.read.clock() };
    const channels =
      caller.role === 'admin' ? (await this.channels.all()).filter(({ enabled }) => enabled) : [];
    const files = checkFileStore(inspection, this.probes);
    const found = await Promise.all([
      checkRedis(inspection, this.probes),
      files,
      checkBackup(inspection),
      checkServices(inspection),
      checkSetAside(inspection),
      checkProviders(inspection),
      ...channels.map((channel) => checkChannel(inspection, channel)),
      files.then(({ state }) => checkSchedules(inspection, state === 'ok')),
    ]);
    const checks = this.secrets.redactAll(found.flat());
    const isFailing = checks.some(({ state }) => state === 'failing');
    return {
      state: isFailing ? 'failing' : checks.some(needsAttention) ? 'warning' : 'ok',
      checked_at: timeOf(inspection.nowMs),
      checks,
    };
  }

  /** It is listed again as soon as it is heard from. To dismiss what is not listed does nothing. */
  @Delete(':id')
  @Access('admin')
  @HttpCode(204)
  async dismiss(@Caller() caller: Principal, @Param('id') id: string): Promise<void> {
    const [, kind, name = ''] = /^(replica|provider):(.+)$/s.exec(id) ?? [];
    if (!kind)
      throw new Problem('not_found', `There is no check "${id}". Give the id of one in GET /v1/health.`);
    const sightings = kind === 'replica' ? replicaSightings(this.bus) : providerSightings(this.bus);
    if (await sightings.forget(name))
      await this.bus.transact(SYSTEM, (change) => audit(change, caller.name, 'health.dismiss', id));
  }
}
