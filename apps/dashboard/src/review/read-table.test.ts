import { expect, test } from '@jest/globals';
import { readTable } from './read-table';

const PRICES = [
  ['item', 'price'],
  ['tea', '1,5'],
  ['milk', '2,5'],
];

test.each([
  ['quotes', 'item,price\ntea,"1,5"\nmilk,"2,5"\n'],
  ['semicolons and decimal commas', 'item;price\r\ntea;1,5\r\nmilk;2,5\r\n'],
  ['a byte order mark and empty rows', '\ufeffitem;price\n\ntea;1,5\n;\nmilk;2,5'],
  ['two kinds of line end', 'item;price\r\ntea;1,5\nmilk;2,5\r\n'],
  ['tabs', 'item\tprice\ntea\t1,5\nmilk\t2,5\n'],
  ['a line that names the separator', 'sep=|\r\nitem|price\r\ntea|1,5\r\nmilk|2,5\r\n'],
  ['the line ends of an old Mac', 'item;price\rtea;1,5\rmilk;2,5\r'],
])('reads a table with %s', (_, text) => {
  expect(readTable(text)).toEqual({ rows: PRICES, rowCount: 2, columnCount: 2, hasBadQuotes: false });
});

test('keeps quotes, separators and line ends within a cell, and tells of a quote that is not closed', () => {
  expect(readTable('a,b\n"x; ""y""\nz",2\n').rows[1]).toEqual(['x; "y"\nz', '2']);
  expect(readTable('a,b\n"x,2\ny,3\n').hasBadQuotes).toBe(true);
});

test('takes a list with a separator in one of its lines for one column', () => {
  expect(readTable('note\nfirst; second\nthird\nfourth\n').columnCount).toBe(1);
});

test('gives the start of a large table, and no row that was cut in half', () => {
  const { rows, rowCount, columnCount } = readTable(`${'x,'.repeat(59)}x\n`.repeat(1001));
  expect([rows.length, rows[0]?.length, rowCount, columnCount]).toEqual([201, 50, 1000, 60]);
  expect(readTable('a,b\n1,2\n3,"4', { isCut: true })).toMatchObject({ rowCount: 1, hasBadQuotes: false });
});
