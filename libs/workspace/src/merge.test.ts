import type { FileChange, FileEntry } from '@convoke/contracts';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { mergeChanges } from './merge';
import { foldersAbove } from './paths';
import { diffTrees, treeOf } from './tree';

type Version = Map<string, FileEntry>;

const RUNS = { seed: 7, numRuns: 300 };
const text = (content: string): FileEntry => ({ type: 'text', text: content });
const isFileAndFolder = (files: Version) =>
  [...files.keys()].some((path) => [...foldersAbove(path)].some((folder) => files.has(folder)));

/** Few names and contents, so that versions often meet, also as a file against a folder. */
const version = fc
  .array(
    fc.tuple(
      fc.constantFrom('a', 'b', 'c', 'a/x', 'a/y', 'a/x/z', 'b/x'),
      fc.constantFrom<FileEntry>(text('1'), text('2'), text('3'), { type: 'link', target: 'c' }),
    ),
    { maxLength: 4 },
  )
  .map((entries): Version => new Map(entries))
  .filter((files) => !isFileAndFolder(files));

const diff = (from: Version, to: Version) => diffTrees(treeOf(from), treeOf(to));
const beside = (left: Version, right: Version): Version =>
  new Map([
    ...[...left].map(([path, entry]) => [`left/${path}`, entry] as const),
    ...[...right].map(([path, entry]) => [`right/${path}`, entry] as const),
  ]);

function merged(head: Version, changes: FileChange[]) {
  const { writes, conflicts } = mergeChanges(treeOf(head), changes, 'aside');
  const files = new Map(head);
  for (const [path, entry] of writes) {
    if (entry) files.set(path, entry);
    else files.delete(path);
  }
  return { files, conflicts };
}

it('gives the same files for disjoint changes in either order', () => {
  fc.assert(
    fc.property(version, version, version, version, (left, right, newLeft, newRight) => {
      const base = beside(left, right);
      const [one, other] = [diff(base, beside(newLeft, right)), diff(base, beside(left, newRight))];
      const both = { files: beside(newLeft, newRight), conflicts: [] };
      expect(merged(merged(base, one).files, other)).toEqual(both);
      expect(merged(merged(base, other).files, one)).toEqual(both);
    }),
    RUNS,
  );
});

it('lands each write at its path or keeps it aside, and never undoes what came first', () => {
  let losers = 0;
  fc.assert(
    fc.property(version, version, version, (base, head, late) => {
      const changes = diff(base, late);
      const { files, conflicts } = merged(head, changes);
      for (const { path, after } of changes) {
        const conflict = conflicts.find((each) => each.path === path);
        if (conflict) expect(files.get(path)).toEqual(head.get(path));
        if (conflict && after) losers++;
        if (after || !conflict) expect(files.get(conflict?.keptAt ?? path) ?? null).toEqual(after);
      }
      for (const { path, after } of diff(base, head)) expect(files.get(path) ?? null).toEqual(after);
      expect(isFileAndFolder(files)).toBe(false);
    }),
    RUNS,
  );
  expect(losers).toBeGreaterThan(0);
});

it('keeps both of two losers at one path', () => {
  const write = (content: string) => [{ path: 'a', before: null, after: text(content) }];
  const { files } = merged(merged(new Map([['a', text('1')]]), write('2')).files, write('3'));
  expect([...files.values()]).toEqual([text('1'), text('2'), text('3')]);
});

it('counts the same edit from two agents as no conflict', () => {
  const changes = [{ path: 'a', before: text('1'), after: text('2') }];
  expect(mergeChanges(treeOf(new Map([['a', text('2')]])), changes, 'aside')).toEqual({
    writes: [],
    conflicts: [],
  });
});

it('leaves a moved file where it was if its new name is taken', () => {
  const head = new Map([
    ['old', text('1')],
    ['new', text('2')],
  ]);
  const { files } = merged(head, diff(new Map([['old', text('1')]]), new Map([['new', text('1')]])));
  expect([files.get('old'), files.get('new')]).toEqual([text('1'), text('2')]);
});
