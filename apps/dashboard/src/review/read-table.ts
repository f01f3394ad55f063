import Papa from 'papaparse';

export const MAX_ROWS = 200;
export const MAX_COLUMNS = 50;
const SEPARATORS = [';', '\t', ',', '|'];
const SAMPLE_ROWS = 20;
/** Excel's way to name the separator. */
const SEPARATOR_LINE = /^sep=(.)\r?\n/i;

const parse = (text: string, delimiter: string, preview: number) =>
  Papa.parse<string[]>(text, { delimiter, preview, skipEmptyLines: 'greedy' });

/** The one that gives the most rows the same several columns. Papa's own guess takes decimal commas for separators. */
function separatorOf(text: string): string {
  const scores = SEPARATORS.map((separator) => {
    const { data, errors } = parse(text, separator, SAMPLE_ROWS);
    const widths = data.map(({ length }) => length).filter((width) => width > 1);
    const alike = widths.map((width) => widths.filter((other) => other === width).length);
    const most = Math.max(0, ...alike);
    return most * 2 >= data.length ? most - errors.length : 0;
  });
  const best = Math.max(...scores);
  return (best > 0 && SEPARATORS[scores.indexOf(best)]) || ',';
}

/** The start of a CSV or TSV file. The first row is the header. `isCut` says that the text stops in mid-file. */
export function readTable(text: string, { separator = '', isCut = false } = {}) {
  // Papa goes by the first kind of line end that it meets, and a file that was added to can have two.
  const body = text.replace(SEPARATOR_LINE, '').replace(/\r\n?/g, '\n');
  const delimiter = SEPARATOR_LINE.exec(text)?.[1] ?? (separator || separatorOf(body));
  const { data, errors } = parse(body, delimiter, 0);
  const all = isCut && data.length > 1 ? data.slice(0, -1) : data;
  const rows = all.slice(0, MAX_ROWS + 1);
  return {
    rows: rows.map((row) => row.slice(0, MAX_COLUMNS)),
    rowCount: Math.max(0, all.length - 1),
    columnCount: Math.max(0, ...rows.map(({ length }) => length)),
    hasBadQuotes: errors.some(({ row = 0 }) => row < all.length),
  };
}
