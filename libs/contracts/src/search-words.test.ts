import { expect, test } from '@jest/globals';
import { searchSchema } from './search';
import { fold, wordsOfQuery } from './search-words';

const finds = (query: string, text: string) => wordsOfQuery(query).every((word) => fold(text).includes(word));

test.each([
  ['CAFE', 'Le cafe\u0301'],
  ['café', 'CAFE'],
  ['strasse', 'Hauptstraße'],
  ['STRAẞE', 'strasse'],
  ['istanbul', 'İSTANBUL'],
  ['lodz', 'Łódź'],
  ['ΟΔΟΣ', 'οδόστρωμα'],
  ['отчет', 'ОТЧЁТЫ'],
  ['請求', 'この請求書を送って'],
  ['ｶﾞｽ', 'ガス代'],
  ['كتب', 'كَتَبَ'],
  ["don't", 'Don’t'],
  ['“late invoice”', 'The invoice is late.'],
  ['Total: 40, paid?', '**Total**: 40 was paid'],
  ['「請求書」？', '請求書を送って'],
  ['tea\u3000green', 'Green\ntea'],
])('"%s" finds "%s"', (query, text) => expect(finds(query, text)).toBe(true));

test.each([
  ['가', '각'],
  ['かす', 'がす'],
  ['काम', 'कम'],
  ['a.c', 'abc'],
  ['.env', 'environment'],
  ['c++', 'c'],
  ['?', 'No question'],
  ['green tea', 'green'],
])('"%s" does not find "%s"', (query, text) => expect(finds(query, text)).toBe(false));

test('a day counts whole at both ends, a time is taken with its zone, and anything else is refused', () => {
  expect(searchSchema.parse({ since: '2026-03-31', until: '2026-03-31' })).toEqual({
    since: '2026-03-31T00:00:00.000Z',
    until: '2026-04-01T00:00:00.000Z',
  });
  expect(searchSchema.parse({ since: '2026-03-31T09:00:00+02:00' }).since).toBe('2026-03-31T07:00:00.000Z');
  expect(searchSchema.safeParse({ until: '2026-02-30' }).success).toBe(false);
});
