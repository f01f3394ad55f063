import { Bus, isOutage, Lease, startTurnWorker } from '@convoke/bus';
import { messageOf } from '@convoke/contracts';
import { Log, Settings } from '@convoke/platform';
import { Injectable, type BeforeApplicationShutdown, type OnApplicationBootstrap } from '@nestjs/common';
import { Channels } from './channels/channels';
import { chats, INBOX_ACTOR, type Chat } from './chats/chat';
import { InboxWorker } from './inbox/inbox-worker';
import { OutboxWorker } from './outbox/outbox-worker';

const RETRY_MS = 2000;

/** Takes chats' turns, as other services take agents'. */
@Injectable()
export class ChatTurns implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private stop?: () => Promise<void>;

  constructor(
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly inbox: InboxWorker,
    private readonly outbox: OutboxWorker,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const { values, leaseMs } = this.settings;
    this.stop = await startTurnWorker(this.bus, {
      concurrency: values.CONVOKE_CONCURRENCY,
      leaseMs,
      take: (lease) => this.take(lease),
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.stop?.();
  }

  private async take(lease: Lease): Promise<void> {
    const { run: space, actor } = lease.turn;
    await lease.claim();
    try {
      for (let parked = false; !parked;) {
        if (lease.stopping.aborted || lease.signal.aborted)
          return await lease.commit((change) => lease.release(change, 0));
        const chat = (await this.bus.read.get(chats(space))) as Chat;
        const applied = await this.channels.named(chat.channel);
        const channel = applied?.enabled ? applied : chat.definition;
        parked = await (actor === INBOX_ACTOR ? this.inbox : this.outbox).step({
          lease,
          space,
          chat,
          channel,
        });
      }
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.log.warn({ cause: messageOf(error) }, 'A chat waits for a store');
      await lease.commit((change) => lease.release(change, RETRY_MS));
    }
  }
}
