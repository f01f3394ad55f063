import { Problem } from '@convoke/contracts';
import type { z } from 'zod';

/** The value with its defaults, or a refusal that names each field at fault. */
export function parsed<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const faults = error.issues.slice(0, 10).map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new Problem('invalid', `${subject}: ${faults.join('; ')}`);
}
