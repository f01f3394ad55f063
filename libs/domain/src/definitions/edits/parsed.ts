import { invalidFields } from '@convoke/contracts';
import type { z } from 'zod';

/** The value with its defaults, or a refusal that names each field at fault. */
export function parsed<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw invalidFields(error.issues, subject);
  return data;
}
