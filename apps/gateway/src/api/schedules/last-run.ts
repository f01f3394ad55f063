import type { Bus } from '@convoke/bus';
import type { Principal, ScheduleView } from '@convoke/contracts';
import { maySeeRun } from '@convoke/domain/access';
import type { ScheduleRecord } from '@convoke/domain/definitions';
import { runs, standingOf } from '@convoke/domain/runs';

/** A schedule's record says only that a run began. How it went is read from the run, which a retry can change. */
export async function lastRunOf(
  bus: Bus,
  caller: Principal,
  { last }: ScheduleRecord,
): Promise<ScheduleView['last']> {
  // An archived run cannot be read while the file store is away, and that must not hide the schedule.
  const run = last?.run_id ? await bus.read.get(runs(last.run_id)).catch(() => undefined) : undefined;
  if (!last || !run) return last;
  const { status, waiting_on } = await standingOf(bus, run);
  const reason = waiting_on[0]?.description ?? run.reason;
  return {
    ...last,
    outcome: status === 'failed' ? 'failed' : last.outcome,
    run_status: status === 'running' && waiting_on.length > 0 ? 'waiting' : status,
    reason: (await maySeeRun(bus, caller, run)) ? reason : null,
  };
}
