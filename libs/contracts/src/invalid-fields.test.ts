import { expect, test } from '@jest/globals';
import type { z } from 'zod';
import { newAgentSchema } from './admin';
import { invalidFields } from './invalid-fields';
import { agentSchema, budgetSchema } from './team';

const refusalOf = (schema: z.ZodType, value: unknown) =>
  invalidFields(schema.safeParse(value).error?.issues ?? []);

test.each<[object, string, string]>([
  [{ name: undefined }, 'name', 'This is required.'],
  [{ name: ' ' }, 'name', 'This must not be empty.'],
  [{ name: 'x'.repeat(101) }, 'name', 'This may have at most 100 characters.'],
  [{ max_attempts: 0 }, 'max_attempts', 'This must be more than 0.'],
  [{ max_attempts: 1.5 }, 'max_attempts', 'This must be a whole number.'],
  [{ max_concurrent: 5000 }, 'max_concurrent', 'This must be at most 1,000.'],
  [{ state: 'sk-secret' }, 'state', 'This must be one of: running, stopped.'],
  [{ allowed_tools: ['a', 7] }, 'allowed_tools.1', 'This must be text.'],
  [{ acp: { command: 7 } }, 'acp.command', 'This must be text.'],
  [{ acp: 7 }, 'acp', 'This must be one of: text, an object.'],
  [{ id: 'x' }, 'id', 'This must be a UUID.'],
  [{ context_files: { x: '' } }, 'context_files.x', 'This must be a name such as SOUL.md.'],
  [{ colour: 'red' }, '', 'This takes no "colour".'],
])('says a plain sentence of %j, at its field', (fields, field, detail) => {
  expect(refusalOf(agentSchema, { name: 'coder', ...fields }).errors).toEqual([{ field, detail }]);
});

test("keeps a schema's own words, and names every field in the message", () => {
  expect(refusalOf(newAgentSchema, { agent_key: 'A b' }).errors[0]?.detail).toBe(
    'This takes small letters, digits and hyphens.',
  );
  expect(refusalOf(budgetSchema, { max_tokens: 'many', max_duration: '5' }).message).toBe(
    'max_tokens: must be a number; max_duration: must be a duration with its unit, such as 30s, 15m or 24h',
  );
});
