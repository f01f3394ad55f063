import { expect, test } from '@jest/globals';
import { passageOf } from './passage';

test('a passage marks each match as it was written', () => {
  expect(passageOf('Die Hauptstraße\n in ZÜRICH.', ['zurich', 'strasse'])).toEqual([
    'Die Haupt',
    'straße',
    ' in ',
    'ZÜRICH',
    '.',
  ]);
  expect(passageOf('Nothing here', ['zurich'])).toEqual([]);
});

test('a long text with no spaces is cut around its match, and no character is split', () => {
  expect(passageOf(`${'😀'.repeat(50_000)}的发票已${'😀'.repeat(50_000)}`, ['发票'])).toEqual([
    `… ${'😀'.repeat(14)}的`,
    '发票',
    `已${'😀'.repeat(59)} …`,
  ]);
});
