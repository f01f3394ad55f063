import { expect, test } from '@jest/globals';
import type { Control } from './control';
import { pairs } from './pairs';
import { edited, keyOf, withEdit } from './values';

const numberIn = (text: string) => edited([{ path: 'n', label: 'N', kind: 'number' }], {}, { n: text }).n;

test('a number may have commas between its thousands, and nowhere else', () => {
  expect(['12,000', '1,234,567.5', '12000', '.5', '-3'].map(numberIn)).toEqual([
    12_000, 1_234_567.5, 12_000, 0.5, -3,
  ]);
  for (const text of ['1,5', '0,500', '12,00', '1.000,5', '1234,567', '5k'])
    expect(() => numberIn(text)).toThrow('must be a number');
});

test('a secret that a reload has taken out of the draft is asked for again', () => {
  const key: Control = { path: 'key', label: 'Key', kind: 'secret' };
  const { [keyOf(key)]: typed, ...reloaded } = withEdit({}, key, 'new');
  const stored = { key: '(kept)' };
  expect(() => edited([key], stored, reloaded)).toThrow('Type this again');
  expect(edited([key], stored, withEdit(reloaded, key, typed))).toEqual({ key: 'new' });
  expect(edited([key], stored, withEdit(reloaded, key, ''))).toEqual({});
});

test("a hidden value does not go with a new name, where it could be taken for another row's", () => {
  const controls = [pairs({ path: 'env', label: 'Variables', noun: 'variable', secret: true })];
  const renamed = { env: [{ id: 0, from: 0, edits: { name: 'B' } }] };
  expect(() => edited(controls, { env: { A: '(kept)', B: '(kept)' } }, renamed)).toThrow(
    'Type the value of "B" again',
  );
});
