import type { MemoryEntry } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { RECALL_CHARS, searchMemories, selectMemories, withEntry } from './memory';

const ofRun = (run: number, outcome = 'Nothing new. '.repeat(50)): MemoryEntry => ({
  run_id: `run-${run}`,
  conversation: 'chat',
  at: '2030-01-01T00:00:00.000Z',
  status: 'completed',
  task: 'Write the weekly report.',
  outcome,
});
const note = (run: number, text: string): MemoryEntry => ({ ...ofRun(run, text), noted_by: 'ann' });

test('runs never push out a note, and adding an entry twice is adding it once', () => {
  const additions = fc.array(fc.tuple(fc.nat(8), fc.option(fc.constantFrom('a', 'b', 'c'))), {
    maxLength: 40,
  });
  const property = fc.property(additions, fc.integer({ min: 1, max: 4 }), (each, maxRuns) => {
    let entries: MemoryEntry[] = [];
    for (const [run, text] of each) {
      const entry = text ? note(run, text) : ofRun(run);
      entries = withEntry(entries, entry, maxRuns);
      expect(entries).toContainEqual(entry);
      expect(withEntry(entries, entry, maxRuns)).toBe(entries);
    }
    const notes = entries.filter(({ noted_by }) => noted_by).length;
    expect(notes).toBe(new Set(each.filter(([, text]) => text).map(String)).size);
    expect(entries.length - notes).toBeLessThanOrEqual(maxRuns);
  });
  fc.assert(property, { seed: 12, numRuns: 60 });
});

test('notes are bounded for a run and for the memory', () => {
  let entries: MemoryEntry[] = [];
  for (let n = 0; n < 220; n++) entries = withEntry(entries, note(Math.floor(n / 20), `${n}`), 1);
  expect([entries.length, entries[0]?.outcome]).toEqual([200, '20']);
  expect(() => withEntry(entries, note(10, 'One more'), 1)).toThrow('One run may leave 20 notes');
});

test('an old note is recalled once among many runs that match better, and a search gives only matches', () => {
  const runs = Array.from({ length: 50 }, (_, n) => ofRun(n));
  const entries = [note(0, 'Use tabs.'), note(1, 'Use tabs.'), ...runs];
  const recalled = selectMemories(entries, 'Write the weekly report.');
  expect(recalled.match(/Use tabs/g)).toHaveLength(1);
  expect(recalled.length).toBeLessThanOrEqual(RECALL_CHARS);
  expect(searchMemories(entries, 'TABS')).toBe('- 2030-01-01, noted by ann: Use tabs.');
  expect(searchMemories(entries, 'zebra')).toBe('');
});
