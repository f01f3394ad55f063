import { join } from 'node:path';
import { Bus } from '@convoke/bus';
import { Settings } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { SetupCache } from '../commands/setup-cache';
import { Repositories } from '../git/repositories';

/** Takes what this machine has cached of deleted runs and conversations off its disk. */
@Injectable()
export class CacheEraser implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private stop?: () => Promise<void>;

  constructor(
    private readonly bus: Bus,
    private readonly repositories: Repositories,
    private readonly settings: Settings,
  ) {}

  onApplicationBootstrap(): void {
    const setups = new SetupCache(join(this.settings.home, 'setups'));
    this.stop = this.bus.deletions.watch((deleted) => {
      this.repositories.erase(deleted);
      return setups.erase(deleted);
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.stop?.();
  }
}
