import { expect, test } from '@jest/globals';
import { shownArguments, wishOf } from './wording';

const UNASKED = { unasked: true, files: ['src/a.js', 'two\nlines'], diff: '+one' };

test('changes that an agent did not ask about are put to a human as files, one to a line, and their diff', () => {
  const approval = { kind: 'tool', tool: 'write_file', arguments: UNASKED } as const;
  expect(wishOf(approval)).toMatch(/^changed 2 files without asking, which the rule on write_file may cover/);
  expect(shownArguments(approval)).toEqual({ files: 'src/a.js\n"two\\nlines"', diff: '+one' });
});

test.each([
  ['github__delete_repo', UNASKED],
  ['run_command', { ...UNASKED, command: 'make deploy' }],
])('a call of %s cannot pose as such changes', (tool, given) => {
  const approval = { kind: 'tool', tool, arguments: given } as const;
  expect(wishOf(approval)).toBe(`wants to call ${tool}`);
  expect(shownArguments(approval)).toEqual(given);
});
