import { hostname } from 'node:os';
import { PRESENCE_BEAT_MS, type Bus } from '@convoke/bus';
import { replaceGoneReplica, replicaSightings, type Replica } from '@convoke/domain/health';

const ignore = () => {};

/** Tells the other services that this replica is alive, and the health report how it is. */
export class Heartbeat {
  private url = '';
  private crashSeenMs: number | undefined;
  private sandbox: { fault?: string; atMs: number } | undefined;
  private beating: NodeJS.Timeout | undefined;

  constructor(private readonly bus: Bus) {}

  async start(url: string): Promise<void> {
    const { bus } = this;
    this.url = url;
    this.crashSeenMs = await replaceGoneReplica(bus, this.self()).catch(() => undefined);
    await Promise.all([bus.presence.beat(bus.options.service), this.report()]);
    this.beating = setInterval(() => {
      bus.presence.beat(bus.options.service).catch(ignore);
      void this.report();
    }, PRESENCE_BEAT_MS);
  }

  async stop(): Promise<void> {
    const { bus } = this;
    clearInterval(this.beating);
    this.beating = undefined;
    if (bus.redis.status !== 'ready') return;
    await Promise.all([
      bus.presence.leave(bus.options.service).catch(ignore),
      this.report({ isStopped: true }),
    ]);
  }

  noteSandbox(fault: string | undefined): void {
    this.sandbox = { fault, atMs: performance.now() };
    if (this.beating) void this.report();
  }

  private self(): Replica {
    const { bus, url, sandbox } = this;
    return {
      service: bus.options.service,
      host: hostname(),
      pid: process.pid,
      sinceMs: performance.timeOrigin,
      url,
      crashSeenMs: this.crashSeenMs,
      fault: bus.outages.fullDisk(),
      sandbox: sandbox && { fault: sandbox.fault, ageMs: Math.round(performance.now() - sandbox.atMs) },
    };
  }

  private report(more: Partial<Replica> = {}): Promise<void> {
    const { bus } = this;
    return replicaSightings(bus)
      .note(bus.presence.instance, { ...this.self(), ...more })
      .catch(ignore);
  }
}
