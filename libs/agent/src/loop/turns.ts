import { Bus, startTurnWorker } from '@convoke/bus';
import { Log, Metrics, Secrets, Settings, Timers, Tracing } from '@convoke/platform';
import { RETRY_TIMER, retryRule, retryWaitingActors } from '@convoke/domain/actors';
import { REPLAYER } from '@convoke/domain/runs';
import { Workspaces } from '@convoke/domain/workspaces';
import {
  Inject,
  Injectable,
  type BeforeApplicationShutdown,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { driverFor } from '../drivers/choice';
import { takeTurn } from './take-turn';
import { replay } from '../drivers/recording/replayer';
import { Toolbox } from '../tools/toolbox';

/** Makes a service take the turns of its kind of actor. The service supplies the `Toolbox`. */
@Injectable()
export class Turns implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private stop?: () => Promise<void>;

  constructor(
    @Inject(Bus) readonly bus: Bus,
    @Inject(Workspaces) readonly workspaces: Workspaces,
    @Inject(Toolbox) readonly toolbox: Toolbox,
    @Inject(Settings) readonly settings: Settings,
    @Inject(Secrets) readonly secrets: Secrets,
    @Inject(Tracing) readonly tracing: Tracing,
    @Inject(Log) readonly log: Log,
    @Inject(Metrics) private readonly metrics: Metrics,
    @Inject(Timers) timers: Timers,
  ) {
    timers.on(RETRY_TIMER, retryRule);
  }

  async onApplicationBootstrap(): Promise<void> {
    this.stop = await startTurnWorker(this.bus, {
      concurrency: this.settings.values.CONVOKE_CONCURRENCY,
      leaseMs: this.settings.leaseMs,
      has: (process) => this.toolbox.agents?.find(process) !== undefined,
      take: (lease) =>
        lease.turn.actor === REPLAYER
          ? replay(this.bus, lease)
          : this.metrics.turn(takeTurn(this, lease, driverFor)),
    });
    // A service is often started again to give it a new key.
    await retryWaitingActors(this.bus, this.bus.options.service);
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.stop?.();
  }
}
