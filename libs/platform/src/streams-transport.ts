import { Consumer, type Bus } from '@convoke/bus';
import { SUBSCRIBERS, type RunEvent } from '@convoke/contracts';
import { Catch, type RpcExceptionFilter } from '@nestjs/common';
import { Server, type CustomTransportStrategy } from '@nestjs/microservices';
import { lastValueFrom, throwError } from 'rxjs';
import type { Log } from './log';
import { ATTRIBUTES, type Tracing } from './tracing';

/**
 * Feeds `@EventPattern` handlers from Redis streams. Nest's own Redis transport is publish and subscribe:
 * it loses what is sent while a service is down, and doubles everything when there are two replicas.
 */
export class StreamsTransport extends Server implements CustomTransportStrategy {
  override readonly propagatesEventHandlerErrors = true;
  private consumers: Consumer[] = [];

  constructor(
    private readonly bus: Bus,
    private readonly tracing: Tracing,
    private readonly log: Log,
  ) {
    super();
  }

  listen(ready: (error?: unknown) => void): void {
    this.subscribe().then(() => ready(), ready);
  }

  private async subscribe(): Promise<void> {
    const { service } = this.bus.options;
    const subscribed = Object.entries(SUBSCRIBERS).flatMap(([type, services]) =>
      services.includes(service) ? [type] : [],
    );
    const handled = [...this.getHandlers().keys()];
    if (subscribed.toSorted().join() !== handled.toSorted().join()) {
      throw new Error(
        `${service} subscribes to [${subscribed.join(', ')}] but handles [${handled.join(', ')}]`,
      );
    }
    if (subscribed.length > 0) {
      this.consumers = this.bus.keys.allPartitions.map(
        (partition) =>
          new Consumer(this.bus, partition, (event) =>
            this.bus.withinRun(event.run, () => this.dispatch(event)),
          ),
      );
      await Promise.all(this.consumers.map((consumer) => consumer.start()));
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.consumers.splice(0).map((consumer) => consumer.stop()));
  }

  on(): never {
    throw new Error('The streams transport has no events of its own');
  }

  unwrap<T>(): T {
    return this.bus as T;
  }

  private async dispatch(event: RunEvent): Promise<void> {
    this.log.noteTrace(event.run, event.traceparent);
    const handler = this.getHandlerByPattern(event.type);
    if (!handler) throw new Error(`No handler for ${event.type}`);
    const startMs = Date.now();
    await lastValueFrom(this.transformToObservable(await handler(event)), { defaultValue: undefined });
    if (!event.traceparent) return;
    const { service } = this.bus.options;
    this.tracing.record({
      name: `process ${event.type}`,
      kind: 'consumer',
      parent: event.traceparent,
      startMs,
      attributes: {
        [ATTRIBUTES.messagingSystem]: 'redis',
        [ATTRIBUTES.messagingOperationName]: 'process',
        [ATTRIBUTES.messagingOperationType]: 'process',
        [ATTRIBUTES.messagingDestination]: service,
        [ATTRIBUTES.messageId]: event.id,
        [ATTRIBUTES.runId]: event.run,
      },
    });
  }
}

/** Nest would turn a handler's error into "Internal server error". The consumer needs its cause. */
@Catch()
export class KeepErrors implements RpcExceptionFilter {
  catch(error: unknown) {
    return throwError(() => error);
  }
}
