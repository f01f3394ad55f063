import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { mergeLines } from './line-merge';

const text = (lines: string[]) => lines.map((line) => `${line}\n`).join('');
const BASE = Array.from({ length: 12 }, (_, index) => `line ${index}`);
const edit = (min: number, max: number) =>
  fc.tuple(fc.integer({ min, max }), fc.nat(2), fc.array(fc.constantFrom('x', 'y', '\r'), { maxLength: 3 }));

test('edits to separate lines are both kept, whichever side is first', () => {
  fc.assert(
    fc.property(edit(0, 3), edit(6, 10), ([at, removed, added], [laterAt, laterRemoved, laterAdded]) => {
      const late = BASE.toSpliced(laterAt, laterRemoved, ...laterAdded);
      const early = text(BASE.toSpliced(at, removed, ...added));
      const both = text(late.toSpliced(at, removed, ...added));
      expect(mergeLines(text(BASE), early, text(late))).toBe(both);
      expect(mergeLines(text(BASE), text(late), early)).toBe(both);
    }),
    { seed: 1 },
  );
});

test('the same edit on both sides is made once, and different edits of one line conflict', () => {
  expect(mergeLines('a\nb\nc', 'a\nB\nc', 'a\nB\nc')).toBe('a\nB\nc');
  expect(mergeLines('a\nb\nc', 'a\nB\nc', 'a\nX\nc')).toBeUndefined();
});

test('an edit merges with a rewrite of most of a long file', () => {
  const base = Array.from({ length: 40_000 }, (_, index) => `line ${index}`);
  const rewritten = base.map((line, index) => (index % 2 === 1 && index > 10 ? `new ${line}` : line));
  const merged = mergeLines(text(base), text(rewritten), text(base.with(2, 'mine')));
  expect(merged === text(rewritten.with(2, 'mine'))).toBe(true);
});
