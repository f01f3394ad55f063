import { recordKind } from '@convoke/bus';
import { SYSTEM, type ScheduleView } from '@convoke/contracts';

/** The manager owns these. `running` is the latest run that it started. */
export const schedules = recordKind<ScheduleView & { running: string | null }>('schedule');
export const scheduleNamed = (name: string) => schedules(SYSTEM, name.toLowerCase());
