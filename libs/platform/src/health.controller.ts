import { Bus } from '@convoke/bus';
import { Controller, Get, Inject, Query, SetMetadata } from '@nestjs/common';
import { HealthCheck, HealthCheckService, HealthIndicatorService } from '@nestjs/terminus';

const CHECK_TIMEOUT_MS = 2000;

/** Returns what is wrong, or nothing. */
type Check = () => Promise<string | undefined> | string | undefined;

/** What must hold before this service is sent work. Providers add to it in their constructors. */
export class Readiness {
  /** The key of the metadata that marks a route as needing no token. */
  static readonly OPEN = 'convoke:open';
  readonly checks = new Map<string, Check>();

  require(name: string, check: Check): void {
    this.checks.set(name, check);
  }
}

@Controller()
@SetMetadata(Readiness.OPEN, true)
export class HealthController {
  constructor(
    @Inject(HealthCheckService) private readonly health: HealthCheckService,
    @Inject(HealthIndicatorService) private readonly indicators: HealthIndicatorService,
    @Inject(Readiness) private readonly readiness: Readiness,
    @Inject(Bus) bus: Bus,
  ) {
    readiness.require('redis', async () =>
      bus.redis.status === 'ready' && (await bus.redis.ping()) ? undefined : 'not connected',
    );
  }

  /** The process answers. It does not depend on Redis, since restarting a service cannot mend Redis. */
  @Get('healthz')
  @HealthCheck({ swaggerDocumentation: false })
  alive() {
    return this.health.check([]);
  }

  /** `?exclude=services` keeps a gateway behind its load balancer while another service is down. */
  @Get('readyz')
  @HealthCheck({ swaggerDocumentation: false })
  ready(@Query('exclude') exclude: unknown) {
    return this.health.check(
      [...this.readiness.checks]
        .filter(([name]) => name !== exclude)
        .map(
          ([name, check]) =>
            () =>
              this.indicate(name, check),
        ),
    );
  }

  private async indicate(name: string, check: Check) {
    const late = new Promise<string>((resolve) => setTimeout(resolve, CHECK_TIMEOUT_MS, 'no answer').unref());
    const message = await Promise.race([check(), late]).catch(() => 'could not be checked');
    const indicator = this.indicators.check(name);
    return message ? indicator.down({ message }) : indicator.up();
  }
}
