import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { z } from 'zod';
import { normalizeArguments } from './arguments';

const read = (jsonSchema: Record<string, unknown>, given: Record<string, unknown>) =>
  normalizeArguments({ schema: z.unknown(), jsonSchema }, given);
const readAs = (schema: unknown, value: unknown) =>
  read(
    { properties: { value: schema }, $defs: { id: { type: 'integer' }, loop: { $ref: '#/$defs/loop' } } },
    { value },
  );

test.each([
  [{ type: 'integer' }, '12', 12],
  [{ type: 'boolean' }, 'false', false],
  [{ enum: [1, 2] }, '2', 2],
  [{ type: 'array', items: { type: 'number' } }, '[1, "2"]', [1, 2]],
  [{ type: 'array', items: { type: 'string' } }, '["1"]', ['1']],
  [{ anyOf: [{ $ref: '#/$defs/id' }, { type: 'null' }] }, '7', 7],
  [{ type: 'object', properties: { a: { type: 'number' } } }, '{"a": null}', {}],
])('where %j is wanted, %j is read as %j', (schema, given, value) => {
  expect(readAs(schema, given)).toEqual({ value });
});

test.each([
  [{ type: ['string', 'number'] }, '12'],
  [{ oneOf: [{ type: 'array' }, { type: 'string' }] }, '[]'],
  [{}, '12'],
  [{ $ref: '#/$defs/loop' }, 'x'],
  [{ type: 'array' }, '["cut'],
  [{ type: 'number' }, 'true'],
  [{ type: 'integer' }, '12345678901234567890'],
  [{ type: ['number', 'null'] }, null],
  [{ type: 'number', nullable: true }, null],
])('where %j is wanted, %j stays as it is', (schema, value) => {
  expect(readAs(schema, value)).toEqual({ value });
});

test('a null is absent only if it is optional and not allowed', () => {
  const properties = { a: { type: 'string' }, b: { type: 'string' } };
  expect(read({ properties, required: ['a'] }, { a: null, b: null, c: null })).toEqual({ a: null, c: null });
});

test('a text is never changed where a text is wanted, and a valid value never at all', () => {
  const schema = z.object({ text: z.string(), any: z.unknown(), list: z.array(z.string()) });
  const check = fc.property(fc.json(), fc.jsonValue(), (text, any) => {
    const given = { text, any, list: [text] };
    expect(JSON.stringify(normalizeArguments({ schema }, given))).toBe(JSON.stringify(given));
  });
  fc.assert(check, { seed: 1, numRuns: 300 });
});
