import type { Bus } from '@convoke/bus';
import type { Principal, ScheduleView } from '@convoke/contracts';
import { maySeeRun } from '@convoke/domain/access';
import type { ScheduleRecord } from '@convoke/domain/definitions';
import { runs, standingOf } from '@convoke/domain/runs';

/** A schedule's record says only that a run began. How it went is read from the run, which a retry can change. */
export async function lastRunOf(
  bus: Bus,
  caller: Principal,
  { last, running }: ScheduleRecord,
): Promise<ScheduleView['last']> {
  const isOverlapped = last?.outcome === 'overlapped';
  const id = isOverlapped ? running : last?.run_id;
  // An archived run cannot be read while the file store is away, and that must not hide the schedule.
  const run = id ? await bus.read.get(runs(id)).catch(() => undefined) : undefined;
  // The run that held a time up can have failed since.
  if (!last || !run || (isOverlapped && run.status !== 'failed')) return last;
  const { status, waiting_on } = await standingOf(bus, run);
  const reason = waiting_on[0]?.description ?? run.reason;
  return {
    ...last,
    run_id: run.id,
    outcome: status === 'failed' ? 'failed' : last.outcome,
    run_status: status === 'running' && waiting_on.length > 0 ? 'waiting' : status,
    reason: (await maySeeRun(bus, caller, run)) ? reason : null,
  };
}
