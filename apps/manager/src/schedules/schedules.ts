import { Change, type Timer } from '@convoke/bus';
import { Problem, SYSTEM, type EventData, type Schedule } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import { nextTimes } from '@convoke/domain/cron';
import {
  etagOfSchedule,
  nextIds,
  refuseOtherCase,
  refuseStale,
  scheduleIn,
  scheduleNamed,
  type ScheduleRecord,
} from '@convoke/domain/definitions';

export const SCHEDULE_TIMER = 'schedule';
/** A time that is noticed later than this was missed. */
const GRACE_MS = 60_000;
const QUEUE_LOOK_MS = 2000;

const timerOf = (name: string): Timer => ({
  service: 'manager',
  kind: SCHEDULE_TIMER,
  run: SYSTEM,
  id: name.toLowerCase(),
});

/** Null if there is no later time. */
export const nextTime = (schedule: Schedule, afterMs: number): string | null =>
  nextTimes(schedule, afterMs, 1)[0] ?? null;

function keep(change: Change, schedule: ScheduleRecord): void {
  change.put(scheduleNamed(schedule.name), schedule);
  if (schedule.next_at) change.schedule(timerOf(schedule.name), Date.parse(schedule.next_at) - change.now);
  else change.unschedule(timerOf(schedule.name));
}

export function deleteSchedule(change: Change, name: string): void {
  change.delete(scheduleNamed(name));
  change.unschedule(timerOf(name));
}

export async function changeSchedule(
  change: Change,
  { by, name, schedule, saved_by, if_match }: EventData<'schedule.change_requested'>,
): Promise<void> {
  const earlier = await change.get(scheduleNamed(name));
  if (!earlier && !schedule) throw new Problem('not_found', `There is no schedule "${name}".`);
  refuseStale(if_match, earlier && etagOfSchedule(earlier), `Schedule "${name}"`);
  audit(change, by, `schedule.${schedule ? (earlier ? 'update' : 'create') : 'delete'}`, name, {}, [
    { kind: 'schedule', name, before: earlier && scheduleIn(earlier), after: schedule ?? undefined },
  ]);
  if (!schedule) return deleteSchedule(change, name);
  refuseOtherCase('schedule', name, earlier);
  const next = nextTime(schedule, change.now);
  if (!next) throw new Problem('invalid', `"${schedule.cron}" never comes round.`, { field: 'cron' });
  keep(change, {
    ...schedule,
    next_at: schedule.enabled ? next : null,
    last: earlier?.last ?? null,
    running: earlier?.running ?? null,
    saved_by,
    team_id: schedule.team && (await change.get(nextIds(schedule.team))),
  });
}

/** The timer is taken and set again in the commit that fires, so each time fires once however many managers look. */
export async function fire(
  change: Change,
  name: string,
  isLive: (run: string) => Promise<boolean>,
): Promise<void> {
  const current = await change.get(scheduleNamed(name));
  if (!current?.next_at) return;
  const { next_at: due_at, last, running } = current;
  const schedule = scheduleIn(current);
  if (Date.parse(due_at) > change.now) return keep(change, current);
  const starting = last?.outcome === 'started' && !last.run_id;
  const overlaps =
    schedule.on_overlap !== 'allow' && (starting || (running !== null && (await isLive(running))));
  if (overlaps && schedule.on_overlap === 'queue') {
    if (!starting)
      change.put(scheduleNamed(name), {
        ...current,
        last: { due_at, outcome: 'overlapped', run_id: null, reason: 'It waits for the last run to end.' },
      });
    return change.schedule(timerOf(name), QUEUE_LOOK_MS);
  }
  const missed =
    schedule.on_missed === 'skip' && last?.due_at !== due_at && change.now - Date.parse(due_at) > GRACE_MS;
  const outcome = overlaps ? 'overlapped' : missed ? 'missed' : 'started';
  if (outcome === 'started') change.emit('schedule.fired', { schedule, due_at });
  keep(change, {
    ...current,
    next_at: nextTime(schedule, change.now),
    last: overlaps && starting ? last : { due_at, outcome, run_id: null, reason: null },
  });
}

export async function takeAnswer(
  change: Change,
  { name, due_at, run_id, reason }: EventData<'schedule.answered'>,
): Promise<void> {
  const current = await change.get(scheduleNamed(name));
  if (current)
    change.put(scheduleNamed(name), {
      ...current,
      running: run_id ?? current.running,
      last: { due_at, outcome: run_id ? 'started' : 'failed', run_id, reason },
    });
}
