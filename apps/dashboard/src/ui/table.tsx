import type { ReactNode } from 'react';
import { DraftScope } from './draft';

/** The first column names the row, and one called "Actions" holds its buttons. At phone width a row is a card. */
export function Table<T>({
  rows,
  keyOf,
  columns,
}: {
  rows: T[];
  keyOf: (row: T) => string;
  columns: Record<string, (row: T) => ReactNode>;
}) {
  const all = Object.entries(columns);
  return (
    <table className="table">
      <thead>
        <tr>
          {all.map(([name]) => (
            <th key={name} scope="col">
              <span className={name === 'Actions' ? 'unseen' : undefined}>{name}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            <DraftScope name={keyOf(row)}>
              {all.map(([name, cell]) => (
                <td key={name} data-label={name}>
                  {name === 'Actions' ? <div className="row">{cell(row)}</div> : cell(row)}
                </td>
              ))}
            </DraftScope>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
