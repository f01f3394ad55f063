import { describeCost, type SpendDimension, type SpendRow } from '@convoke/contracts';
import { words } from '../ui/format';
import { Table } from '../ui/table';
import { groupOf, sumOf, type Group } from './groups';

const exact =
  (of: (row: SpendRow) => number | undefined) =>
  ({ rows }: Group) =>
    sumOf(rows, of).toLocaleString('en');

export function SpendTable({ groups, by }: { groups: Group[]; by: SpendDimension }) {
  const total = groupOf(
    'Total',
    groups.flatMap(({ rows }) => rows),
  );
  return (
    <section className="amounts" aria-label={`Spend by ${by}`}>
      <Table
        rows={[...groups, total]}
        keyOf={(group) => (group === total ? '' : group.name)}
        columns={{
          [by === 'day' ? 'Day (UTC)' : words(by)]: ({ name }) => name,
          ...(total.rows[0]?.runs !== undefined && { Runs: exact((row) => row.runs) }),
          'Input tokens': exact((row) => row.input_tokens),
          'From cache': exact((row) => row.cached_tokens),
          'Output tokens': exact((row) => row.output_tokens),
          Cost: (group) => describeCost(group),
        }}
      />
    </section>
  );
}
