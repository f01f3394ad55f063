import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { HTML, PLAIN, render } from './render';
import { fenced, literal, splitMarkdown } from './split';

const piece = fc.constantFrom(
  'word',
  ' ',
  ' ',
  '\n',
  '\n\n',
  '👩‍👩‍👧',
  '中',
  '**',
  '`',
  '\n```js\n',
  '\n```\n',
  '> ',
  '- ',
  '<b>',
  '&',
  '[a](https://a.example)',
);
const markdown = fc.array(piece, { maxLength: 300, size: 'max' }).map((pieces) => pieces.join(''));
const content = (text: string) => text.replace(/js|[\s`]/g, '');

test('every part fits, is whole characters, and nothing is lost', () => {
  fc.assert(
    fc.property(markdown, fc.integer({ min: 60, max: 300 }), (text, limit) => {
      const parts = splitMarkdown(text.replace(/(?<=```(js)?)[^\n]+/g, ''), (part) => part.length <= limit);
      expect(parts.filter((part) => part.length > limit || /\p{Cs}/u.test(part))).toEqual([]);
      expect(content(parts.join('\n'))).toBe(content(text.replace(/(?<=```(js)?)[^\n]+/g, '')));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('HTML holds only our own tags, properly nested', () => {
  fc.assert(
    fc.property(markdown, (text) => {
      const open: string[] = [];
      for (const [, closes, tag = ''] of render(text, HTML).matchAll(/<(\/?)(\w*)/g))
        expect(closes ? open.pop() : (open.push(tag), tag)).toBe(tag);
      expect(open).toEqual([]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a literal and a fenced text are shown as they are', () => {
  fc.assert(
    fc.property(markdown, (text) => {
      const line = `x ${text} x`.replace(/\s+/g, ' ').replaceAll('https://', '');
      expect(render(literal(line), PLAIN)).toBe(line);
      expect(render(fenced(`x${text}x`), PLAIN)).toBe(`x${text}x`);
    }),
    { seed: 1, numRuns: 200 },
  );
});
