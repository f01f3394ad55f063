import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { applyEdit } from './apply';

const edit = (file: string, old: string, replacement: string, replace_all?: boolean) =>
  applyEdit('a.py', file, { old, new: replacement, replace_all });

test.each([
  ['a = 1\n', '1', "'$& $1 $$'", "a = '$& $1 $$'\n"],
  ['\uFEFFa\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', '\uFEFFx\r\ny\r\nz\r\nc\r\n'],
  ['a\r\nb\r\n', '\nb', '\nc', 'a\r\nc\r\n'],
  ['a\r\nb\nc\n', 'b', 'b\nb2', 'a\r\nb\nb2\nc\n'],
  ['a\nb\n', 'a\r\nb', 'a\r\nc', 'a\nc\n'],
  ["it's it’s", "it's", 'x', 'x it’s'],
])('an exact edit of %j keeps its line endings and its mark', (file, old, replacement, text) => {
  expect(edit(file, old, replacement)).toEqual({ text, output: 'Edited a.py.' });
});

test.each([
  ['ends of lines', 'a  \r\nb \r\nc\r\n', 'a\nb', 'a\nB', 'a  \r\nB \r\nc\r\n'],
  ['ends of lines', 'totals\ntotal\n', 'total ', 'sum ', 'totals\nsum\n'],
  ['quotes', 'say("a “b” – c", 1)\n', '"a "b" - c", 1', '"a "b" - c", 2', 'say("a “b” – c", 2)\n'],
  [
    'indentation',
    'def f():\n    if a:\n        b\n',
    'if a:\n    b\n',
    'if a:\n    b\n\nc\n',
    'def f():\n    if a:\n        b\n\n    c\n',
  ],
  ['indentation', 'if a:\n  b\n', '    if a:\n      b', '    if c:\n      b\n      d', 'if c:\n  b\n  d\n'],
  [
    'indentation',
    '{\n\tif a {\n\t\tb\n',
    '    if a {\n        b',
    '    if a {\n        b\n            c',
    '{\n\tif a {\n\t\tb\n\t\t\tc\n',
  ],
  ['line numbers', 'a\n\nb\n', '1\ta\n2\t\n3\tb', '1\ta\n2\tc', 'a\nc\n'],
  ['line numbers', 'a\nb\n', '2\tb', 'c', 'a\nc\n'],
])('an edit overlooks %s in %j, and says so', (what, file, old, replacement, text) => {
  expect(edit(file, old, replacement)).toEqual({ text, output: expect.stringMatching(`not exact.*${what}`) });
});

test.each([
  ['lines that are shifted unevenly', 'if a:\n    b\nc\n', 'if a:\n    b\n    c', 'x'],
  ['a "new" that cannot be shifted as far', 'a\nb\n', '    a\n    b', '    a\nb'],
  ['a number that is data', '6\tapple\n', '5\tapple', '5\tpear'],
  ['space alone', 'a\n\nb\n', ' \n', 'x'],
  ['the start of a longer word', 'totals\n', 'total ', 'x'],
])('an edit does not guess at %s', (_, file, old, replacement) => {
  expect(() => edit(file, old, replacement)).toThrow('does not occur');
});

test('several matches are named by line, or all replaced', () => {
  expect(() => edit('x\ny\nx x\n', 'x', 'z')).toThrow('occurs 3 times in a.py, at lines 1, 3.');
  expect(() => edit('}\n}\n}\n', '}\n}', '}')).toThrow('occurs 2 times');
  expect(() => edit('  a\n  b\n    a\n    b\n', 'a\nb', 'c')).toThrow(
    'apart from indentation, at lines 1, 3',
  );
  expect(edit('x\ny\nx x\n', 'x', 'xx', true)).toEqual({
    text: 'xx\ny\nxx xx\n',
    output: 'Edited a.py in 3 places.',
  });
  expect(edit('  a\n  b\n    a\n    b\n', 'a\nb', 'c', true).text).toBe('  c\n    c\n');
});

test('a miss shows the nearest lines with their numbers', () => {
  const file = 'import os\n\ndef total(items):\n    return sum(item.price for item in items)\n\nprint(1)\n';
  expect(() => edit(file, 'def total(items):\n    return sum(i.price for i in items)', 'x')).toThrow(
    'first differs in line 4:\n3\tdef total(items):\n4\t    return sum(item.price for item in items)\n[',
  );
  expect(() => edit(file, 'nothing of the kind', 'x')).toThrow('Read the file');
  expect(() => edit(file, 'return 0', 'return sum(item.price for item in items)')).toThrow('made already');
});

test('an edit that would take too long or grow too large is refused', () => {
  const half = 'a'.repeat(200_000);
  expect(() => edit(half.repeat(10), half, 'b')).toThrow('takes too long');
  expect(() => edit('a'.repeat(1000), 'a', half, true)).toThrow('Replace less');
});

const line = fc.tuple(
  fc.constantFrom('', '  ', '    '),
  fc.constantFrom('x', 'f(“y”)', '$&', 'a – b', '😀'),
  fc.constantFrom('', ' '),
);
const lines = fc.array(line, { maxLength: 5 });

test('however a block is miscopied, only its changed line changes', () => {
  const check = fc.property(
    fc.record({
      above: lines,
      block: lines,
      below: lines,
      eol: fc.constantFrom('\n', '\r\n', '\r'),
      mark: fc.constantFrom('', '\uFEFF'),
    }),
    fc.record({
      trim: fc.boolean(),
      plain: fc.boolean(),
      numbers: fc.boolean(),
      indent: fc.constantFrom('', '  ', '      '),
    }),
    ({ above, block, below, eol, mark }, { trim, plain, numbers, indent }) => {
      const blockWith = (word: string) => [['', 'begin', ''], ...block, ['  ', word, '']];
      const fileWith = (word: string) =>
        mark +
        [...above, ...blockWith(word).map((parts) => ['  ', ...parts]), ...below]
          .map((parts) => parts.join('') + eol)
          .join('');
      const copy = (word: string) =>
        blockWith(word)
          .map((parts) => indent + parts.join(''))
          .map((text) => (trim ? text.trimEnd() : text))
          .map((text) => (plain ? text.replace(/[“”]/g, '"').replace('–', '-') : text))
          .map((text, index) => (numbers ? `${above.length + index + 1}\t${text}` : text))
          .join('\n');
      expect(edit(fileWith('old'), copy('old'), copy('new')).text).toBe(fileWith('new'));
    },
  );
  fc.assert(check, { seed: 1, numRuns: 500 });
});

test('an exact edit of any text is a plain replacement', () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '\t', '$', '&', '’', '1') });
  const check = fc.property(text, text, text, text, (before, old, after, replacement) => {
    expect(edit(`${before}<${old}>${after}`, `<${old}>`, replacement).text).toBe(
      before + replacement + after,
    );
  });
  fc.assert(check, { seed: 1, numRuns: 500 });
});
