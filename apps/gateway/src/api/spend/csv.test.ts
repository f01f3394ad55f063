import { read, utils, type CellObject } from '@e965/xlsx';
import { expect, test } from '@jest/globals';
import { csvOf } from './csv';

const amounts = {
  input_tokens: 1200,
  cached_tokens: 0,
  cache_write_tokens: 0,
  output_tokens: 7,
  cost_usd: 0.0125,
};

/** The cells of the first row below the head, as a spreadsheet library reads the file's bytes. */
function opened(model: string | null, cost: object = {}): CellObject[] {
  const file = Buffer.from(csvOf([{ model, ...amounts, ...cost }], ['model']));
  const [sheet = {}] = Object.values(read(file).Sheets);
  expect(sheet['!ref']).toBe('A1:G2');
  return Array.from({ length: 7 }, (_, c) => sheet[utils.encode_cell({ r: 1, c })] as CellObject);
}

test.each(['=1+1', '+1', '-2', '@SUM(A1)', '\t=1', '\r=1', ' =1', '=A1\n+B1', '007', '1e5', 'TRUE'])(
  'a name such as %j is text in a spreadsheet',
  (name) => {
    const [cell] = opened(name);
    expect([cell?.t, cell?.f, cell?.v]).toEqual(['s', undefined, `'${name}`]);
  },
);

test.each(['say "hi", twice', 'two\nlines', '研究チーム', 'Zoë', 'a-b=c'])(
  'the name %j comes through as it is',
  (name) => {
    expect(opened(name)[0]).toMatchObject({ t: 's', v: name });
  },
);

test('amounts are numbers, and what is not known says so', () => {
  expect(opened('m').map(({ v }) => v)).toEqual(['m', 1200, 0, 0, 7, 0.0125, 0]);
  const unknown = opened(null, { cost_usd: null, unpriced_calls: 2 });
  expect(unknown.map(({ v }) => v)).toEqual(['not recorded', 1200, 0, 0, 7, 'unknown', 2]);
});
