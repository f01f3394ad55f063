import type { Bus, Change } from '@convoke/bus';
import { durationMs, type Run, type RunEvent } from '@convoke/contracts';
import { deliver, type ActorAddress } from '@convoke/domain/actors';
import { askForPause, SPEND, timeSpent } from '@convoke/domain/budget';
import { runs } from '@convoke/domain/runs';
import { afterCommit, leave, standingOf, type Next, type Step } from './step';
import type { Turn } from './turn';
import { WorkClock } from './work-clock';

/** Most work is over before its first look, and costs no read. */
const FIRST_LOOK_MS = 250;
const LOOK_EVERY_MS = 1000;
const SHORTEST_REST_MS = 50;

/** The reason with which work is aborted once its run has worked for `max_duration`. */
export class OutOfTime extends Error {
  constructor(readonly limit: string) {
    super(timeSpent(limit));
  }
}

/** Watches work that goes on without a break. Returns the function that ends the watch. */
export function watchWorkingTime(
  { read }: Bus,
  { id, budget }: Run,
  clock: WorkClock,
  onOut: (reason: OutOfTime) => void,
): () => void {
  let timer: NodeJS.Timeout | undefined;
  const lookIn = (ms: number, limit: string) => (timer = setTimeout(() => void look(limit), ms));

  async function look(lastLimit: string): Promise<unknown> {
    // While Redis is away, only a command's or a model call's own timeout bounds it.
    const found = await Promise.all([read.counters(id), read.get(runs(id))]).catch(() => undefined);
    if (!timer) return;
    if (!found || clock.isStopped) return lookIn(FIRST_LOOK_MS, lastLimit);
    const [counted, run] = found;
    const limit = run?.budget.max_duration ?? lastLimit;
    const leftMs = durationMs(limit) - clock.workedMs(counted(SPEND.workedMs));
    if (leftMs <= 0) return onOut(new OutOfTime(limit));
    return lookIn(Math.min(Math.max(leftMs, SHORTEST_REST_MS), LOOK_EVERY_MS), limit);
  }

  if (budget.max_duration) lookIn(FIRST_LOOK_MS, budget.max_duration);
  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}

/** For a turn that begins with a call: one that would be stopped at once is not started. */
export async function abortIfOutOfTime({ services, run, lease }: Turn): Promise<void> {
  const limit = run.budget.max_duration;
  if (limit && (await services.bus.read.counters(run.id))(SPEND.workedMs) >= durationMs(limit))
    lease.abort(new OutOfTime(limit));
}

/** Counts the time of the work that was stopped, and has the run paused. Returns false if its limit has just been raised. */
async function spendTime({ read }: Bus, change: Change, { limit, message }: OutOfTime): Promise<boolean> {
  const { space } = change;
  const counted = (await read.counters(space))(SPEND.workedMs);
  change.guard({ guard: 'at most', space, counter: SPEND.workedMs, limit: counted });
  change.add(SPEND.workedMs, Math.max(0, durationMs(limit) - counted));
  if ((await change.require(runs(space))).budget.max_duration !== limit) return false;
  await askForPause(change, message);
  return true;
}

/** Ends a turn whose time has run out. A resume wakes the actor, whatever its inbox holds by then. */
export async function pauseOutOfTime(step: Step, reason: OutOfTime): Promise<Next> {
  const { turn, change, actor } = step;
  if (change.added(SPEND.workedMs) > 0) return afterCommit();
  actor.faults = 0;
  const rests = (await standingOf(step)) === 'over' || (await spendTime(turn.services.bus, change, reason));
  return leave(step, rests ? null : 0);
}

/** Runs a check for an actor that is parked. If the run's time stops it, this answers the event and returns nothing. */
export async function withinWorkingTime<T>(
  bus: Bus,
  { event, run, actor }: { event: RunEvent; run: Run; actor: ActorAddress },
  check: (outOfTime: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const time = new AbortController();
  const stopWatching = watchWorkingTime(bus, run, new WorkClock(), (reason) => time.abort(reason));
  try {
    const result = await check(time.signal);
    if (!time.signal.aborted) return result;
  } catch (error) {
    if (!time.signal.aborted) throw error;
  } finally {
    stopWatching();
  }
  await bus.handle(event, async (change) => {
    const rests = await spendTime(bus, change, time.signal.reason as OutOfTime);
    deliver(change, actor, { type: 'check stopped' }, !rests);
  });
  return undefined;
}
