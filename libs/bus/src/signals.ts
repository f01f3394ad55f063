import type { Redis } from 'ioredis';

type Listener = (message: string) => void;

/**
 * Publish and subscribe, only ever as a hint to look at the state now. A signal can be lost,
 * so every listener also looks on a timer.
 */
export class Signals {
  private readonly channels = new Map<string, { listeners: Set<Listener>; subscribed: Promise<unknown> }>();
  private redis: Redis | undefined;

  constructor(private readonly connect: () => Redis) {}

  /** Resolves, once listening, to the function that stops it. */
  async listen(channel: string, listener: Listener): Promise<() => void> {
    const redis = (this.redis ??= this.connect().on('message', (from, message) => {
      for (const each of this.channels.get(from)?.listeners ?? []) each(message);
    }));
    const entry = this.channels.get(channel) ?? {
      listeners: new Set(),
      subscribed: redis.subscribe(channel).catch(() => {}),
    };
    this.channels.set(channel, entry);
    entry.listeners.add(listener);
    await entry.subscribed;
    return () => {
      if (!entry.listeners.delete(listener) || entry.listeners.size > 0) return;
      this.channels.delete(channel);
      redis.unsubscribe(channel).catch(() => {});
    };
  }

  close(): void {
    this.redis?.disconnect();
  }
}
