import { expect, test } from '@jest/globals';
import { drawnHunks } from './diff-hunks';

const drawn = (lines: string[], sideBySide = false) =>
  drawnHunks([{ old_start: 1, new_start: 1, lines }], sideBySide).hunks[0]?.changes.map(
    ({ content }) => content,
  );

test('puts each removed line beside the one that replaces it, and loses none', () => {
  const lines = ['-a', '-b', '-c', '+A', '+B', ' d', '-e', '+E', '+F', ' g', '+H', '-i'];
  expect(drawn(lines, true)?.join('')).toBe('aAbBcdeEFgHi');
});

test('marks line ends only where they differ', () => {
  expect(drawn([' a\r', '-b\r', '+c\r'])).toEqual(['a', 'b', 'c']);
  expect(drawn(['-a\r', '+a'])).toEqual(['a (CRLF)', 'a']);
  expect(drawn(['-a', '\\ No newline at end of file', '+a'])).toEqual(['a (no newline at the end)', 'a']);
});

test('spells out what is invisible or reorders a line, and leaves emoji whole', () => {
  expect(drawn(['+a\u202eb\u200bc\u{e0041}\rd\ufeff\t👩‍💻 ❤️'])).toEqual([
    'a\\u{202e}b\\u{200b}c\\u{e0041}\\u{d}d\\u{feff}\t👩‍💻 ❤️',
  ]);
});
