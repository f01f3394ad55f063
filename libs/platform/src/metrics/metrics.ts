import type { Bus } from '@convoke/bus';
import type { EmittedEvent, ServiceName } from '@convoke/contracts';
import type { Settings } from '../settings';
import type { SpanRecord } from '../spans';
import type { Instruments } from './instruments';

/** Counts what a service does if `CONVOKE_METRICS_LISTEN` is set. Otherwise it loads nothing and costs nothing. */
export class Metrics {
  private constructor(private readonly instruments?: Instruments) {}

  static async open(service: ServiceName, { values }: Settings): Promise<Metrics> {
    if (!values.CONVOKE_METRICS_LISTEN) return new Metrics();
    const { Instruments } = await import('./instruments');
    return new Metrics(new Instruments(service, values.CONVOKE_CONCURRENCY));
  }

  event(event: EmittedEvent): void {
    this.instruments?.event(event);
  }

  span(span: SpanRecord): void {
    this.instruments?.span(span);
  }

  /** Counts a turn as running until it settles. */
  turn(taking: Promise<void>): Promise<void> {
    return this.instruments?.turn(taking) ?? taking;
  }

  /** Answers scrapes until it is stopped. */
  async serve(
    bus: Bus,
    { values }: Settings,
  ): Promise<{ url: string; addresses: string[]; stop(): void } | undefined> {
    if (!this.instruments || !values.CONVOKE_METRICS_LISTEN) return undefined;
    const { serveMetrics } = await import('./endpoint');
    return serveMetrics(values.CONVOKE_METRICS_LISTEN, this.instruments.registry, bus);
  }
}
