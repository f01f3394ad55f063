import { mcpServerSchema, modelSettingsSchema, providerSchema } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { CONNECTION, NAME, REMOTE, TOOLS } from '../mcp/server-controls';
import type { Control } from '../ui/controls/control';
import { edited } from '../ui/controls/values';
import { connectionControls, NOT_IN_FORM, PROVIDER_SECTIONS } from './provider-controls';

function keysOf({ shape }: z.ZodObject): string[] {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const inner: unknown = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
    return inner instanceof z.ZodObject ? keysOf(inner).map((each) => `${key}.${each}`) : [key];
  });
}
const pathsOf = (controls: Control[]) => [...new Set(controls.map(({ path }) => path))];
const PROVIDER = [...connectionControls(), ...PROVIDER_SECTIONS.flatMap(({ controls }) => controls)];

test('every key of a provider has a control, or a reason why not', () => {
  expect([...pathsOf(PROVIDER), ...Object.keys(NOT_IN_FORM)].sort()).toEqual(keysOf(providerSchema).sort());
  const rows = PROVIDER.flatMap((each) => (each.path === 'models' && each.kind === 'rows' ? each.of : []));
  expect(pathsOf(rows).sort()).toEqual(['name', ...keysOf(modelSettingsSchema)].sort());
});

test('every key of an MCP server has a control', () => {
  const controls = [NAME, ...CONNECTION, ...TOOLS.controls, ...REMOTE.controls];
  expect(pathsOf(controls).sort()).toEqual(keysOf(mcpServerSchema).sort());
});

test("a new option leaves the others' types, and a script, as they were", () => {
  const stored = { options: { seed: '7', thinking: { type: 'adaptive' } }, script: { solo: [] } };
  const rows = [0, 1].map((from) => ({ id: from, from, edits: {} }));
  const added = { id: 2, edits: { name: 'temperature', value: '0.2' } };
  expect(edited(PROVIDER, stored, { options: [...rows, added] })).toEqual({
    ...stored,
    options: { ...stored.options, temperature: 0.2 },
  });
});

test("a comma stays within a program's argument", () => {
  expect(edited(CONNECTION, { command: 'node' }, { args: 'server.js\n--sets=a,b' })).toMatchObject({
    args: ['server.js', '--sets=a,b'],
  });
});
