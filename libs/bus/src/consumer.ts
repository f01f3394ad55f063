import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, parseEvent, Problem, type RunEvent } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Bus } from './bus';
import { crashPoint } from './crash-points';
import { GROUP, type Delivery } from './deliveries';
import { storeSetAside } from './set-aside';

const RETRY_MS = 500;
const BATCH = 64;
const MAX_IN_HAND = 256;
const ACKNOWLEDGE_DELAY_MS = 20;
/** An entry that its consumer has held this long is offered again. */
const RECLAIM_IDLE_MS = 5000;
const RECLAIM_EVERY_MS = 1000;
const MAX_DELIVERIES = 5;
/** An event that no consumer has lived to answer this many times is taken for their cause of death. */
const MAX_UNANSWERED_DELIVERIES = 120;
const FORGET_CONSUMER_MS = 3_600_000;

type Entry = [id: string, fields: string[] | null];

/** Reads one service's stream in one partition. Runs are handled side by side, and each run's events in order. */
export class Consumer {
  private readonly stream: string;
  private readonly blocking: Redis;
  private readonly inHand = new Map<string, Promise<void>>();
  private readonly lastOfRun = new Map<string, Promise<void>>();
  private readonly done: Delivery[] = [];
  private reading: Promise<void> = Promise.resolve();
  private lastRead = '0';
  private stopping = false;

  constructor(
    private readonly bus: Bus,
    private readonly partition: number,
    private readonly dispatch: (event: RunEvent) => Promise<void>,
  ) {
    this.stream = bus.keys.stream(partition, bus.options.service);
    this.blocking = bus.connect({ socketTimeout: 2 * RECLAIM_IDLE_MS, maxRetriesPerRequest: 0 });
  }

  async start(): Promise<void> {
    await this.joinGroup();
    this.reading = this.readUntilStopped();
  }

  async stop(): Promise<void> {
    this.stopping = true;
    this.bus.stopping.abort(new Problem('unavailable', 'The service is stopping'));
    this.blocking.disconnect();
    // While Redis is away, neither of these may ever end.
    const taken = this.reading.then(() => this.takeUnread()).catch(() => {});
    await Promise.race([taken, sleep(RETRY_MS, undefined, { ref: false })]);
    await Promise.all(this.inHand.values());
    await this.acknowledge();
  }

  private async joinGroup(): Promise<void> {
    await this.bus.redis.xgroup('CREATE', this.stream, GROUP, '0', 'MKSTREAM').catch((error: unknown) => {
      if (!messageOf(error).startsWith('BUSYGROUP')) throw error;
    });
    // Each start is a new consumer, so dead ones would pile up.
    for (const fields of (await this.bus.redis.xinfo('CONSUMERS', this.stream, GROUP)) as unknown[][]) {
      const field = (name: string) => fields[fields.indexOf(name) + 1];
      if (field('pending') === 0 && Number(field('idle')) > FORGET_CONSUMER_MS) {
        await this.bus.redis.xgroup('DELCONSUMER', this.stream, GROUP, String(field('name')));
      }
    }
  }

  private async readUntilStopped(): Promise<void> {
    const consumer = this.bus.presence.instance;
    let reclaimAt = 0;
    while (!this.stopping) {
      try {
        while (this.inHand.size >= MAX_IN_HAND) await Promise.race(this.inHand.values());
        const reply = await this.blocking.xreadgroup(
          'GROUP',
          GROUP,
          consumer,
          'COUNT',
          BATCH,
          'BLOCK',
          Math.max(1, Math.ceil(reclaimAt - performance.now())),
          'STREAMS',
          this.stream,
          '>',
        );
        for (const entry of reply?.[0]?.[1] ?? []) {
          this.lastRead = entry[0];
          this.take(entry, 1);
        }
        if (reply && performance.now() < reclaimAt) continue;
        const [pending] = await this.bus.redis.xpending(this.stream, GROUP);
        // With none pending, no entry can be overdue before it has been handed out and held.
        reclaimAt = performance.now() + (pending ? RECLAIM_EVERY_MS : RECLAIM_IDLE_MS);
        if (pending) await this.reclaim(consumer);
      } catch (error) {
        if (this.stopping) return;
        this.bus.options.log.debug({ cause: messageOf(error) }, 'Could not read the stream');
        if (/^(NOGROUP|UNBLOCKED)/.test(messageOf(error))) await this.joinGroup().catch(() => {});
        else await sleep(RETRY_MS);
      }
    }
  }

  /** Redis may have answered the read that stopping cut off. */
  private async takeUnread(): Promise<void> {
    const { redis, presence } = this.bus;
    const unread = ['STREAMS', this.stream, this.lastRead] as const;
    const reply = await redis.xreadgroup('GROUP', GROUP, presence.instance, ...unread);
    for (const entry of reply?.[0]?.[1] ?? []) if (!this.inHand.has(entry[0])) this.take(entry, 1);
  }

  private async reclaim(consumer: string): Promise<void> {
    const { redis } = this.bus;
    const pending = await redis.xpending(
      this.stream,
      GROUP,
      'IDLE',
      RECLAIM_IDLE_MS,
      '-',
      '+',
      2 * MAX_IN_HAND,
    );
    for (const [id, , , deliveries] of pending as [string, string, number, number][]) {
      if (this.inHand.has(id)) continue;
      const [entry] = (await redis.xclaim(this.stream, GROUP, consumer, RECLAIM_IDLE_MS, id)) as Entry[];
      if (entry) this.take(entry, deliveries + 1);
    }
  }

  private take([id, fields]: Entry, delivery: number): void {
    const json = fields?.[1] ?? '';
    let event: RunEvent | undefined;
    let fault = '';
    try {
      event = parseEvent(json);
    } catch (error) {
      fault = `It cannot be parsed: ${messageOf(error)}`;
    }
    const run = event?.run ?? id;
    const earlier = this.lastOfRun.get(run) ?? Promise.resolve();
    const handle = (parsed: RunEvent) =>
      this.bus.deliveries.during(id, parsed, () =>
        earlier.then(() => this.attempt(id, parsed, json, delivery)),
      );
    const handling = (event ? handle(event) : this.setAside(json, fault).then(() => ({ id })))
      .then(
        (done) => {
          if (this.done.push(done) === 1) setTimeout(() => void this.acknowledge(), ACKNOWLEDGE_DELAY_MS);
        },
        (error: unknown) =>
          this.bus.options.log.warn({ run_id: run, err: error, delivery }, `Could not handle ${event?.type}`),
      )
      .finally(() => {
        this.inHand.delete(id);
        if (this.lastOfRun.get(run) === handling) this.lastOfRun.delete(run);
      });
    this.lastOfRun.set(run, handling);
    this.inHand.set(id, handling);
  }

  private async attempt(id: string, event: RunEvent, json: string, delivery: number): Promise<void> {
    try {
      if (delivery > MAX_UNANSWERED_DELIVERIES) throw new Error('Its consumer died each time');
      // A runner's handlers fill folders, and would take a full disk for a failed check or a broken repository.
      if (this.bus.options.service === 'worker-runner') this.bus.outages.requireRoom();
      crashPoint('dispatch:event-read', event.type);
      await this.dispatch(event);
      crashPoint('dispatch:event-handled', event.type);
    } catch (error) {
      const outage = this.bus.outages.reasonFor(error);
      if (outage) await this.waitOut(id, event, outage);
      if (outage || delivery < MAX_DELIVERIES) throw error;
      const reason = messageOf(error);
      await this.setAside(json, reason, event.run);
      // The run may have been waiting for this event, and must not wait for ever.
      await this.bus.handle(event, (change) => {
        if (event.type === 'event.set_aside') return;
        change.emit('event.set_aside', { service: this.bus.options.service, event_type: event.type, reason });
      });
    }
  }

  /** While a store is away the event is not at fault: its tries are not counted, however long that takes. */
  private async waitOut(id: string, { run }: RunEvent, reason: string): Promise<void> {
    const { redis, presence, outages } = this.bus;
    if (this.stopping) return;
    await redis.xclaim(this.stream, GROUP, presence.instance, 0, id, 'RETRYCOUNT', 1, 'JUSTID');
    if (run.startsWith('run-')) await outages.show(run, reason);
  }

  private async setAside(entry: string, reason: string, run?: string): Promise<void> {
    const { redis, keys, options } = this.bus;
    options.log.error({ run_id: run, reason }, 'Set a stream entry aside');
    await storeSetAside(redis, keys, this.partition, {
      service: options.service,
      reason,
      entry,
      at: new Date().toISOString(),
    });
  }

  private async acknowledge(): Promise<void> {
    const done = this.done.splice(0);
    if (done.length > 0) await this.bus.deliveries.acknowledge(this.stream, done).catch(() => {});
  }
}
