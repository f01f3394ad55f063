import { messageOf } from '@convoke/contracts';
import { findSandbox } from '@convoke/host';
import { Heartbeat, Settings } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';

/** Not at once, so that a start does not pay for it. */
const FIRST_PROBE_MS = 3000;
const PROBE_EVERY_MS = 60_000;

/** Runs an empty command in a sandbox now and then, for the health report. */
@Injectable()
export class SandboxProbe implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly heartbeat: Heartbeat,
  ) {}

  onApplicationBootstrap(): void {
    this.probeIn(FIRST_PROBE_MS);
  }

  beforeApplicationShutdown(): void {
    clearTimeout(this.timer);
  }

  private probeIn(ms: number): void {
    this.timer = setTimeout(() => {
      this.probeIn(PROBE_EVERY_MS);
      void findSandbox(this.settings.env)
        .then((found) => ('missing' in found ? found.missing : undefined), messageOf)
        .then((fault) => this.heartbeat.noteSandbox(fault));
    }, ms).unref();
  }
}
