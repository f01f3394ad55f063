import { teamSchema, type Team } from '@convoke/contracts';
import { z } from 'zod';
import { unwrap } from './normalize';
import { isMapping } from './places';

/** A team as someone would write it: without the keys whose values would be filled in anyway. */
export const withoutDefaults = (team: Team): unknown => strip(teamSchema, team);

function strip(wrapped: z.core.$ZodType, value: unknown): unknown {
  const schema = unwrap(wrapped);
  if (Array.isArray(value) && schema instanceof z.ZodArray)
    return value.map((item) => strip(schema.element, item));
  if (!isMapping(value)) return value;
  const fields = Object.entries(value).flatMap(([key, each]) => {
    if (schema instanceof z.ZodRecord) return [[key, strip(schema.valueType, each)]];
    const field = schema instanceof z.ZodObject ? (schema.shape[key] as z.ZodType | undefined) : undefined;
    if (!field) return [[key, each]];
    if (each === undefined || JSON.stringify(field.safeParse(undefined).data) === JSON.stringify(each))
      return [];
    // An empty section would be read as no section, and some switch something on by being there.
    const stripped = strip(field, each);
    return [[key, isMapping(stripped) && Object.keys(stripped).length === 0 ? each : stripped]];
  });
  return Object.fromEntries(fields);
}
