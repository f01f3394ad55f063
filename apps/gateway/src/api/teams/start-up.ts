import { Bus, isOutage } from '@convoke/bus';
import { ADMIN, messageOf, SERVICES, type Team } from '@convoke/contracts';
import { Workspaces } from '@convoke/domain/workspaces';
import { Log, Readiness } from '@convoke/platform';
import { localSkillsOf, storeSkill } from '@convoke/skills';
import {
  Inject,
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import pRetry from 'p-retry';
import { Teams } from './teams';

export const STARTING_TEAMS = 'starting teams';
const RETRY_MS = 1000;

/** The gateway is ready once all six services are alive and the teams that it was started with are applied. */
@Injectable()
export class StartUp implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private unapplied: string | undefined = 'not applied yet';
  private readonly stopping = new AbortController();

  constructor(
    @Inject(STARTING_TEAMS) private readonly starting: Team[],
    private readonly teams: Teams,
    private readonly log: Log,
    private readonly workspaces: Workspaces,
    readiness: Readiness,
    bus: Bus,
  ) {
    readiness.require('teams', () => this.unapplied);
    readiness.require('services', async () => {
      const alive = await bus.presence.alive();
      const missing = SERVICES.filter((service) => !alive.includes(service));
      return missing.length > 0 ? `not running: ${missing.join(', ')}` : undefined;
    });
  }

  onApplicationBootstrap(): void {
    void this.keepTrying();
  }

  beforeApplicationShutdown(): void {
    this.stopping.abort();
  }

  /** The manager may start later than the gateway. */
  private async keepTrying(): Promise<void> {
    const { signal } = this.stopping;
    try {
      await pRetry(() => this.applyAll(), {
        signal,
        retries: Infinity,
        factor: 1,
        minTimeout: RETRY_MS,
        onFailedAttempt: ({ error }) => void (this.unapplied = messageOf(error)),
        shouldRetry: ({ error }) => isOutage(error),
      });
      this.unapplied = undefined;
    } catch (error) {
      if (!signal.aborted) this.log.error({ cause: messageOf(error) }, 'A team could not be applied');
    }
  }

  private async applyAll(): Promise<void> {
    for (const team of this.starting) {
      for (const { files } of await localSkillsOf(team))
        await this.teams.installSkill(ADMIN.name, {
          package: await storeSkill(this.workspaces.blobs, files),
        });
      for (const warning of await this.teams.apply(ADMIN.name, team))
        this.log.warn({ team: team.name }, warning);
    }
  }
}
