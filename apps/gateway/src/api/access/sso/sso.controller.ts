import { Bus } from '@convoke/bus';
import { SYSTEM, type Principal } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { Controller, Delete, Get, HttpCode, Param } from '@nestjs/common';
import { Access, Caller } from '../access';
import { SingleSignOn } from './single-sign-on';
import { latestFirst, turnedAway } from './turned-away';

@Controller('v1/sso')
export class SsoController {
  constructor(
    private readonly bus: Bus,
    private readonly sso: SingleSignOn,
  ) {}

  @Get()
  @Access('admin')
  async show() {
    const { settings } = this.sso;
    return {
      provider: settings
        ? { issuer: settings.issuer, client_id: settings.clientId, claims: settings.claims }
        : null,
      turned_away: (await this.bus.read.all(turnedAway, SYSTEM)).sort(latestFirst),
    };
  }

  /** Their claims then decide again, also for someone who was removed. */
  @Delete('turned-away/:id')
  @Access('admin')
  @HttpCode(204)
  forget(@Caller() caller: Principal, @Param('id') id: string) {
    return this.bus.transact(SYSTEM, async (change) => {
      const entry = await change.get(turnedAway(SYSTEM, id));
      if (!entry) return;
      change.delete(turnedAway(SYSTEM, id));
      if (entry.reason === 'removed') audit(change, caller.name, 'sso.allow', entry.name ?? entry.subject);
    });
  }
}
