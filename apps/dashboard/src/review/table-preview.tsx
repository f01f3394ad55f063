import { clip } from '@convoke/contracts';
import { useMemo } from 'react';
import { plural } from '../ui/format';
import { visible } from '../ui/invisible';
import { extensionOf } from './images';
import { MAX_COLUMNS, MAX_ROWS, readTable } from './read-table';

const MAX_CELL_CHARS = 1000;

export default function TablePreview({ path, text, isCut }: { path: string; text: string; isCut?: boolean }) {
  const { rows, rowCount, columnCount, hasBadQuotes } = useMemo(
    () => readTable(text, { separator: extensionOf(path) === 'tsv' ? '\t' : '', isCut }),
    [path, text, isCut],
  );
  const columns = [...Array(Math.min(columnCount, MAX_COLUMNS)).keys()];
  const [header, ...body] = rows.map((row) =>
    columns.map((column) => visible(clip(row[column] ?? '', MAX_CELL_CHARS))),
  );
  const rowsShown = isCut
    ? `The first ${plural(body.length, 'row')}`
    : `${rowCount > MAX_ROWS ? `The first ${MAX_ROWS} of ` : ''}${plural(rowCount, 'row')}`;
  return (
    <>
      {hasBadQuotes && (
        <p className="notice warn">A quote in this file is not closed, so some cells may be run together.</p>
      )}
      <div className="sheet" tabIndex={0} role="group" aria-label={`Rows of ${visible(path)}`}>
        <table>
          <thead>
            <tr>
              {header?.map((cell, column) => (
                <th key={column} scope="col">
                  {cell}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {body.map((row, index) => (
              <tr key={index}>
                {row.map((cell, column) => (
                  <td key={column}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <small>
        {rowsShown}, {columnCount > MAX_COLUMNS && `the first ${MAX_COLUMNS} of `}
        {plural(columnCount, 'column')}
      </small>
    </>
  );
}
