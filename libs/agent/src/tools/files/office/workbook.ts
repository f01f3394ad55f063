import { CFB, read, SSF, utils, type CellObject, type WorkSheet } from '@e965/xlsx';
import { tableRow } from './table';

/** So that every page of a long sheet names its columns. */
const ROWS_UNDER_LETTERS = 50;
const MAX_NAMED_MERGES = 100;

interface DateParts {
  y: number;
  m: number;
  d: number;
  H: number;
  M: number;
  S: number;
}

// The library leaves these two untyped.
const formats = SSF as {
  is_date(format: string): boolean;
  parse_date_code(serial: number, options: { date1904?: boolean }): DateParts | null;
};
const container = CFB as { parse(bytes: Buffer): { FullPaths: string[] } };

/** The names at the top of a compound file. Those further down belong to embedded files. */
export const streamsOf = (bytes: Buffer): string[] =>
  container.parse(bytes).FullPaths.map((path) => path.slice(path.indexOf('/') + 1));

/** In ISO 8601, since 01/02/24 means two days. No time zone is involved. */
function dateText(serial: number, date1904: boolean): string | undefined {
  const seconds = Math.round(serial * 86_400);
  const parts = formats.parse_date_code(seconds / 86_400, { date1904 });
  if (!parts) return undefined;
  const two = (number: number) => String(number).padStart(2, '0');
  const day = `${parts.y}-${two(parts.m)}-${two(parts.d)}`;
  const time = [parts.H, parts.M, parts.S].map(two).join(':');
  return serial < 1 ? time : seconds % 86_400 === 0 ? day : `${day} ${time}`;
}

/** A format rounds, so the value comes first. What the sheet shows follows if it adds a unit or leading zeros. */
function numberText(value: number, { z, w: shown = '' }: CellObject, date1904: boolean): string {
  const format = typeof z === 'string' ? z : 'General';
  if (formats.is_date(format)) {
    const isDuration = /\[(h+|m+|s+)\]/i.test(format);
    return (isDuration ? shown : dateText(value, date1904)) || String(value);
  }
  const exact = String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  return /[^\d\s.,()E+-]|^0\d/.test(shown) ? `${exact} (${shown.trim()})` : exact;
}

interface Workbook {
  date1904: boolean;
  /** It was written by a program that calculates nothing, and stores 0 or nothing for each formula. */
  uncalculated: boolean;
}

function valueText(cell: CellObject, { date1904, uncalculated }: Workbook): string {
  const { t: type, v: value, f: formula, w: shown } = cell;
  if (formula && (type === 'z' || value === undefined || (uncalculated && !value))) return `=${formula}`;
  if (type === 'z' || value === undefined) return '';
  if (type === 'e') return shown ?? '#ERROR';
  if (type === 'b') return value ? 'TRUE' : 'FALSE';
  if (value instanceof Date)
    return value
      .toISOString()
      .replace(/T00:00:00\.000Z|\.\d+Z/, '')
      .replace('T', ' ');
  return typeof value === 'number' ? numberText(value, cell, date1904) : String(value);
}

const cellText = (cell: CellObject, workbook: Workbook) =>
  [valueText(cell, workbook), ...(cell.c ?? []).map(({ t: text }) => `[Comment: ${text}]`)].join(' ').trim();

/** Rows and columns with nothing in them are left out. The others keep their numbers and letters. */
function sheetLines(sheet: WorkSheet, workbook: Workbook): string[] {
  const rows = new Map<number, Map<number, string>>();
  const used = new Set<number>();
  for (const [address, cell] of Object.entries(sheet)) {
    const text = address.startsWith('!') ? '' : cellText(cell as CellObject, workbook);
    if (!text) continue;
    const { r: row, c: column } = utils.decode_cell(address);
    rows.set(row, (rows.get(row) ?? new Map<number, string>()).set(column, text));
    used.add(column);
  }
  if (rows.size === 0) return ['(No cells.)'];
  const columns = [...used].sort((a, b) => a - b);
  const letters = tableRow(['Row', ...columns.map((column) => utils.encode_col(column))]);
  const lines = [...rows]
    .sort(([a], [b]) => a - b)
    .flatMap(([row, cells], index) => [
      ...(index % ROWS_UNDER_LETTERS === 0 ? [letters] : []),
      tableRow([String(row + 1), ...columns.map((column) => cells.get(column) ?? '')]),
    ]);
  const merges = (sheet['!merges'] ?? []).map((range) => utils.encode_range(range));
  const more = merges.length > MAX_NAMED_MERGES ? ` and ${merges.length - MAX_NAMED_MERGES} more` : '';
  return merges.length > 0
    ? [`Merged: ${merges.slice(0, MAX_NAMED_MERGES).join(', ')}${more}`, ...lines]
    : lines;
}

export function workbookText(bytes: Buffer): string {
  const book = read(bytes, { cellNF: true, cellHTML: false, sheetStubs: true, UTC: true });
  const { CalcPr: calculation } = (book.Workbook ?? {}) as { CalcPr?: { fullCalcOnLoad?: unknown } };
  const workbook = {
    date1904: Boolean(book.Workbook?.WBProps?.date1904),
    uncalculated: /^(1|true)$/.test(String(calculation?.fullCalcOnLoad)),
  };
  const sheets = book.SheetNames.map((name, index) => {
    const sheet = book.Sheets[name];
    const heading = `## Sheet: ${name}${book.Workbook?.Sheets?.[index]?.Hidden ? ' (hidden)' : ''}`;
    return {
      name,
      lines: [heading, ...(sheet ? sheetLines(sheet, workbook) : ['(This sheet is damaged.)']), ''],
    };
  });
  // A first page may end long before the last sheet begins.
  let line = 3;
  const contents = sheets.map(({ name, lines }) => {
    const first = line;
    line += lines.length;
    return `${name} (line ${first})`;
  });
  return [`Sheets: ${contents.join(', ')}`, '', ...sheets.flatMap(({ lines }) => lines)].join('\n');
}
