import { Bus } from '@convoke/bus';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { chatOfDelivery, undelivered, UNDELIVERED_INDEX } from './undelivered';

const PAGE = 500;

/** An undelivered message holds its run's words, and goes when the run is deleted. */
@Injectable()
export class UndeliveredEraser implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private stop?: () => Promise<void>;

  constructor(private readonly bus: Bus) {}

  onApplicationBootstrap(): void {
    this.stop = this.bus.deletions.watch((deleted) => this.erase(deleted));
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.stop?.();
  }

  private async erase(deleted: Map<string, unknown>): Promise<void> {
    const { bus } = this;
    for (let page = await bus.read.oldest(UNDELIVERED_INDEX, PAGE); page.length > 0;) {
      for (const member of page) {
        const id = member.split(' ')[1] as string;
        const ref = undelivered(chatOfDelivery(id), id);
        if (!deleted.has((await bus.read.get(ref))?.post.run ?? '')) continue;
        await bus.transact(ref.space, (change) => {
          change.delete(ref);
          change.unindex(UNDELIVERED_INDEX, member);
        });
      }
      page = await bus.read.oldest(UNDELIVERED_INDEX, PAGE, page.at(-1));
    }
  }
}
