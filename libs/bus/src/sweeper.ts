import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@convoke/contracts';
import pMap from 'p-map';
import { Superseded, type Bus, type Rule } from './bus';
import { isOutage } from './connection';
import { parseDueMember, SWEEPER_REST_MS, type Timer } from './records';
import { pairsOf } from './scan';

/** At the most. */
const SWEEP_EVERY_MS = 500;
const PAGE = 500;
const CONCURRENCY = 16;
/** A turn that was just rung for is left to its job. */
const GRACE_MS = 250;
/** A large run's turn that smaller runs' have passed for this long gets a second job, which none can pass. */
const PASSED_OVER_MS = 30_000;
/** Once Redis is back, or takes writes again, those who held leases meanwhile get this long to renew them. */
const RENEWAL_GRACE_MS = 1500;
/** An answer that takes longer has waited for Redis to come back. */
const LATE_MS = 1000;
/** A timer whose rule failed is tried again after this. */
const TIMER_RETRY_MS = 5000;

/**
 * Says what a timer of one kind does. The timer is removed with the rule's commit, and the rule can
 * schedule it again. It must decide from the state, since the reason for the timer may be gone.
 */
export type TimerRule = (timer: Timer) => Rule<void>;

const pause = async (ms: number, { signal }: AbortController) =>
  ms > 0 && sleep(ms, undefined, { signal }).catch(() => {});

/** Rings for this service's overdue turns and fires its timers. Returns the function that stops it. */
export function startSweeper(bus: Bus, timers: ReadonlyMap<string, TimerRule>): () => Promise<void> {
  const { service, log } = bus.options;
  const stopping = new AbortController();
  let resting = new AbortController();
  /** A turn that waits for a free slot stays overdue. Its job exists, so it is rung for only now and then. */
  let rung = new Map<string, number>();
  let wasAway = false;

  async function fire(timer: Timer): Promise<void> {
    const attempt = (rule: Rule<void>) =>
      bus.transact(timer.run, (change) => {
        change.guard({ guard: 'overdue', due: timer });
        change.unschedule(timer);
        return rule(change);
      });
    try {
      const rule = timers.get(timer.kind);
      if (!rule) throw new Error(`No rule for timers of kind ${timer.kind}`);
      await attempt(rule(timer));
    } catch (error) {
      if (error instanceof Superseded) return;
      if (!(await bus.read.exists(timer.run))) return attempt(() => {});
      log.error({ run_id: timer.run, err: error }, `The ${timer.kind} timer failed`);
      await attempt((change) => change.schedule(timer, TIMER_RETRY_MS));
    }
  }

  /** Returns how long it is until the first thing is due. */
  async function sweep(): Promise<number> {
    const hasWaited = wasAway;
    if (wasAway) {
      await bus.presence.beat(service);
      wasAway = false;
      await pause(RENEWAL_GRACE_MS, stopping);
    }
    const keys = bus.keys.allPartitions.map((partition) => bus.keys.due(partition, service));
    const firstDue = async (key: string) =>
      Number((await bus.redis.zrange(key, 0, 0, 'WITHSCORES'))[1] ?? Infinity);
    const askedAt = performance.now();
    const [now, firsts] = await Promise.all([bus.read.clock(), Promise.all(keys.map(firstDue))]);
    // Only once in a row, or a Redis that is always slow would never be swept.
    wasAway = !hasWaited && performance.now() - askedAt > LATE_MS;
    if (wasAway) return 0;
    const stillDue = new Map<string, number>();
    async function attend([member, dueAt]: [string, string]): Promise<void> {
      const due = parseDueMember(service, member);
      if (stopping.signal.aborted || !(await bus.mayAdvance(due.run))) return;
      if (!('actor' in due)) return fire(due);
      if (Number(dueAt) > now - GRACE_MS) return;
      const rungAt = rung.get(member + dueAt) ?? 0;
      const again = now - rungAt >= 4 * SWEEP_EVERY_MS;
      stillDue.set(member + dueAt, again ? now : rungAt);
      const job = now - Number(dueAt) > PASSED_OVER_MS ? `${dueAt}_late` : dueAt;
      if (again && !(await bus.doorbell.ring(due, job))) wasAway = true;
    }
    for (const key of keys.filter((_, at) => (firsts[at] as number) <= now)) {
      for (let offset = 0, more = true; more; offset += PAGE) {
        const flat = await bus.redis.zrangebyscore(key, 0, now, 'WITHSCORES', 'LIMIT', offset, PAGE);
        const pairs = pairsOf(flat);
        await pMap(pairs, attend, { concurrency: CONCURRENCY });
        more = pairs.length === PAGE;
      }
    }
    rung = stillDue;
    return Math.min(...firsts) - now;
  }

  const sweeping = (async () => {
    const stopListening = await bus.signals.listen(bus.keys.dueSoonChannel(service), () => resting.abort());
    while (!stopping.signal.aborted) {
      if (resting.signal.aborted) resting = new AbortController();
      const dueInMs = await sweep().catch((error: unknown) => {
        log.debug({ cause: messageOf(error) }, 'A sweep failed');
        wasAway ||= isOutage(error);
        return 0;
      });
      const next = performance.now() + SWEEP_EVERY_MS;
      await pause(Math.min(dueInMs, SWEEPER_REST_MS), resting);
      await pause(next - performance.now(), stopping);
    }
    stopListening();
  })();

  return () => {
    stopping.abort();
    resting.abort();
    return sweeping;
  };
}
