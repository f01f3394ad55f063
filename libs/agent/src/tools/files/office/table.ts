/** One line of a Markdown table, whatever its cells hold. */
export const tableRow = (cells: string[]): string =>
  `| ${cells
    .map((cell) =>
      cell
        .trim()
        .replaceAll('|', '\\|')
        .replace(/[\r\n]+/g, '<br>'),
    )
    .join(' | ')} |`;

/** Short rows are filled up, so that columns stay aligned. */
export function tableOf(rows: string[][]): string {
  const width = rows.reduce((most, { length }) => Math.max(most, length), 0);
  const [head, ...body] = rows.map((row) =>
    tableRow(Array.from({ length: width }, (_, index) => row[index] ?? '')),
  );
  return head ? [head, tableRow(Array<string>(width).fill('---')), ...body].join('\n') : '';
}
