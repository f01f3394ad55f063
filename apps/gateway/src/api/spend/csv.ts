import { NOT_RECORDED, type SpendDimension, type SpendRow } from '@convoke/contracts';
import Papa from 'papaparse';
import { countsRuns } from './grouping';

const TOKENS = ['input_tokens', 'cached_tokens', 'cache_write_tokens', 'output_tokens'] as const;
/** Without it, Excel reads the file in the machine's own code page. */
const BYTE_ORDER_MARK = '\ufeff';
/**
 * Text that a spreadsheet would take for a formula, a number or a truth value. It gets an apostrophe. The library's
 * own pattern misses a formula of several lines.
 */
const NOT_READ_AS_TEXT = /^(\s*[=+\-@＝＋－＠]|[\t\r\n]|[\d.]+(e\d+)?$|(true|false)$)/i;

export function csvOf(rows: SpendRow[], by: readonly SpendDimension[]): string {
  const counts = [...(countsRuns(by) ? (['runs'] as const) : []), ...TOKENS];
  const lines = rows.map((row) => [
    ...by.map((dimension) => row[dimension] ?? NOT_RECORDED),
    ...counts.map((count) => row[count]),
    row.cost_usd ?? 'unknown',
    row.unpriced_calls ?? 0,
  ]);
  const head = [
    ...by.map((name) => (name === 'day' ? 'day_utc' : name)),
    ...counts,
    'cost_usd',
    'unpriced_calls',
  ];
  return `${BYTE_ORDER_MARK}${Papa.unparse([head, ...lines], { escapeFormulae: NOT_READ_AS_TEXT })}\r\n`;
}
