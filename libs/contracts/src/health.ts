import * as z from 'zod';

const text = z.string();

/** `unknown` means that nothing recent is known, and `stopped` that a replica was shut down on purpose. */
const healthStateSchema = z.enum(['ok', 'unknown', 'stopped', 'warning', 'failing']);
export type HealthState = z.infer<typeof healthStateSchema>;

const healthCheckSchema = z.object({
  kind: z.enum([
    'redis',
    'file_store',
    'sandbox',
    'backup',
    'service',
    'replica',
    'queue',
    'set_aside',
    'provider',
    'channel',
    'schedule',
  ]),
  name: text,
  state: healthStateSchema,
  /** What was found, and what to do. */
  detail: text,
  /** When that was found, on the clock of the report's `checked_at`. Null if nothing has been yet. */
  checked_at: text.nullable(),
  /** Only on what an administrator can dismiss. */
  id: text.optional(),
  run_id: text.optional(),
  /** Of a provider's check: which team called it, and by which name. */
  called: z.object({ team: text, provider: text }).optional(),
});
export type HealthCheck = z.infer<typeof healthCheckSchema>;

export const healthReportSchema = z.object({
  state: z.enum(['ok', 'warning', 'failing']),
  checked_at: text,
  checks: z.array(healthCheckSchema),
});
export type HealthReport = z.infer<typeof healthReportSchema>;

export const needsAttention = ({ state }: HealthCheck): boolean => state !== 'ok' && state !== 'unknown';
