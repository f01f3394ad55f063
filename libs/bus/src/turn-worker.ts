import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@convoke/contracts';
import { Superseded, type Bus } from './bus';
import { isOutage } from './connection';
import { crashPoint } from './crash-points';
import { Lease } from './lease';
import type { TurnRef } from './records';

/** How long a stopping service lets running tools finish. */
const DRAIN_MS = 5000;
/** How long it then waits for turns to hand over, and for BullMQ, whose `close` hangs while Redis is down. */
const CLOSE_MS = 2000;
const OFFER_MS = 1000;

export interface TurnWorkerOptions {
  concurrency: number;
  leaseMs: number;
  /** Claims the lease before it acts, works until the actor parks, and releases it. */
  take: (lease: Lease) => Promise<void>;
  /** Whether this replica has what an offered turn needs. */
  has?: (needs: string) => boolean;
}

interface Offer {
  turn: TurnRef;
  needs: string;
}

/**
 * For a turn that is not yet claimed: gives the replica that has what it `needs` the time to claim it. If that does, the
 * caller's own claim is refused, as a doubled job's is.
 */
export async function offerTurn(bus: Bus, { turn }: Lease, needs: string): Promise<void> {
  await bus.redis.publish(
    bus.keys.offerChannel(turn.service),
    JSON.stringify({ turn, needs } satisfies Offer),
  );
  await sleep(OFFER_MS);
}

const within = (ms: number, work: Promise<unknown>) =>
  Promise.race([work, sleep(ms, undefined, { ref: false })]);

/** Takes one service's turns. Returns the function that stops it gracefully. */
export async function startTurnWorker(bus: Bus, options: TurnWorkerOptions): Promise<() => Promise<void>> {
  const { log, service } = bus.options;
  const leases = new Set<Lease>();
  const turns = new Set<Promise<void>>();
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);

  async function take(turn: TurnRef): Promise<void> {
    if (!(await bus.mayAdvance(turn.run))) return;
    crashPoint('dispatch:job-taken', service);
    const lease = new Lease(bus, turn, options.leaseMs, stopping.signal);
    leases.add(lease);
    try {
      await bus.withinRun(turn.run, () => options.take(lease));
    } catch (error) {
      // Jobs can be doubled.
      if (lease.wasClaimed || !(error instanceof Superseded)) throw error;
    } finally {
      lease.end();
      leases.delete(lease);
    }
  }

  const stopListening = await bus.signals.listen(bus.keys.haltChannel(), (run) => {
    for (const lease of leases) if (lease.turn.run === run) lease.onCheck();
  });
  function begin(turn: TurnRef): Promise<void> {
    const taking = take(turn)
      .catch((error: unknown) => {
        const fields = { run_id: turn.run, actor: turn.actor };
        if (error instanceof Superseded) log.info(fields, 'Lost a lease');
        else if (isOutage(error))
          log.warn({ ...fields, cause: messageOf(error) }, 'A turn waits for a store');
        else log.error({ ...fields, err: error }, 'A turn broke off; it goes on when its lease runs out');
      })
      .finally(() => turns.delete(taking));
    turns.add(taking);
    return taking;
  }
  const stopTakingOffers = await bus.signals.listen(bus.keys.offerChannel(service), (json) => {
    const { turn, needs } = JSON.parse(json) as Offer;
    if (!stopping.signal.aborted && options.has?.(needs)) void begin(turn);
  });
  const connection = bus.connect({ maxRetriesPerRequest: null });
  const worker = bus.doorbell.answer(service, connection, options.concurrency, begin);

  return async () => {
    const paused = worker.pause(true);
    stopping.abort();
    await within(DRAIN_MS, Promise.all([paused, ...turns]));
    for (const lease of leases) lease.abort(new Error('The service is stopping'));
    await within(CLOSE_MS, Promise.all(turns));
    stopListening();
    stopTakingOffers();
    const closed = worker.close(turns.size > 0).then(() => bus.doorbell.nudge(service));
    await within(
      CLOSE_MS,
      closed.catch(() => {}),
    );
    connection.disconnect();
  };
}
