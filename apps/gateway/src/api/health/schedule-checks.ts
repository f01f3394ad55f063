import { MANAGER_TEAM, reaches, SYSTEM, type HealthCheck, type HealthState } from '@convoke/contracts';
import { schedules, type ScheduleRecord } from '@convoke/domain/definitions';
import { lastRunOf } from '../schedules/last-run';
import { timeOf, type Inspection } from './inspection';

/** By the status of the last run, or else by the outcome of the last time. */
const FINDINGS: Record<string, [HealthState, string] | undefined> = {
  completed: ['ok', 'Its last run completed.'],
  running: ['ok', 'Its run is under way.'],
  completed_with_failures: ['warning', 'Its last run completed with failures.'],
  failed: ['failing', 'Its last run failed.'],
  cancelled: ['unknown', 'Its last run was cancelled.'],
  paused: ['warning', 'Its run is paused.'],
  waiting: ['warning', 'Its run waits.'],
  waiting_approval: ['warning', 'Its run waits for a human.'],
  missed: ['warning', 'Its last time was missed.'],
  overlapped: ['warning', 'Its last time came while the run before was still going.'],
};

async function checkSchedule(
  { bus, caller, nowMs }: Inspection,
  schedule: ScheduleRecord,
  hasFiles: boolean,
): Promise<HealthCheck> {
  const last = hasFiles ? await lastRunOf(bus, caller, schedule) : schedule.last;
  const check = { kind: 'schedule', name: schedule.name, checked_at: timeOf(nowMs) } as const;
  if (!last) return { ...check, state: 'unknown', detail: 'It has not run yet.' };
  const [state, finding] = FINDINGS[last.run_status ?? last.outcome] ?? [
    'unknown',
    'It started a run, of which nothing is known.',
  ];
  return {
    ...check,
    state,
    detail: `${finding} ${last.reason ?? ''}`.trim(),
    run_id: last.run_id ?? undefined,
  };
}

/** A run may be archived, so none is read while the file store hangs. */
export async function checkSchedules(inspection: Inspection, hasFiles: boolean): Promise<HealthCheck[]> {
  const visible = (await inspection.bus.read.all(schedules, SYSTEM))
    .filter(({ enabled, team = MANAGER_TEAM }) => enabled && reaches(inspection.caller, team))
    .sort((a, b) => a.name.localeCompare(b.name));
  return Promise.all(visible.map((schedule) => checkSchedule(inspection, schedule, hasFiles)));
}
