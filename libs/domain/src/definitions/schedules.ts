import { recordKind, type Stored } from '@convoke/bus';
import { principalSchema, scheduleViewSchema, SYSTEM, type Schedule } from '@convoke/contracts';
import { z } from 'zod';
import { etagOf } from './etags';

const scheduleRecord = () =>
  scheduleViewSchema.omit({ etag: true, meaning: true }).extend({
    /** The latest run that it started. */
    running: z.string().nullable(),
    /** It acts for whoever last saved it, on the team that had this id then. Format 1 kept neither. */
    saved_by: principalSchema.optional(),
    team_id: z.string().optional(),
  });
export type ScheduleRecord = Stored<typeof scheduleRecord>;

export const schedules = recordKind('schedule', { owner: 'manager', schema: scheduleRecord });
export const scheduleNamed = (name: string) => schedules(SYSTEM, name.toLowerCase());

/** What someone wrote, without what has happened since. */
export const scheduleIn = ({
  next_at,
  last,
  running,
  saved_by,
  team_id,
  ...schedule
}: ScheduleRecord): Schedule => schedule;

/** A schedule's firing is no edit, and makes no form stale. */
export const etagOfSchedule = (record: ScheduleRecord): string => etagOf(scheduleIn(record));
