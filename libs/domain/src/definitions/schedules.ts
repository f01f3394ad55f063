import { recordKind } from '@convoke/bus';
import { scheduleViewSchema, SYSTEM } from '@convoke/contracts';
import { z } from 'zod';

/** The manager owns these. `running` is the latest run that it started. */
export const schedules = recordKind('schedule', {
  owner: 'manager',
  schema: () => scheduleViewSchema.extend({ running: z.string().nullable() }),
});
export const scheduleNamed = (name: string) => schedules(SYSTEM, name.toLowerCase());
