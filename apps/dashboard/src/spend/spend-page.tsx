import {
  daysAfter,
  daysFrom,
  describeCost,
  SPEND_DIMENSIONS,
  type SpendDimension,
  type SpendReport,
} from '@convoke/contracts';
import { ChartColumn, Download } from 'lucide-react';
import { download } from '../api/download';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { useCan } from '../api/resources';
import { Action } from '../ui/actions';
import { Bars, measureOf } from '../ui/bars';
import { FilterDate, FilterSelect } from '../ui/filter-bar';
import { count, plural, tokensOf, words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card, Empty, Page } from '../ui/page';
import { Segments } from '../ui/segments';
import { useFilters, type Filters } from '../ui/use-filters';
import { Caps } from './caps';
import { DayChart } from './day-chart';
import { groupOf, groupsOf, withOthers } from './groups';
import { SpendTable } from './spend-table';

/** As many as there are colours. */
const MAX_SERIES = 6;
/** The feed tells only of runs that one may open, and not of midnight. */
const POLL_MS = 30_000;
const DEFAULTS = { days: '30', from: '', to: '', by: 'team', show: '' };
const PERIODS = [
  ['1', 'Today'],
  ['7', 'Last 7 days'],
  ['30', 'Last 30 days'],
  ['90', 'Last 90 days'],
  ['month', 'This month'],
  ['last-month', 'Last month'],
  ['custom', 'Chosen days'],
] as const;

function periodOf({ days, from, to }: typeof DEFAULTS) {
  const first = `${new Date().toISOString().slice(0, 7)}-01`;
  const eve = daysAfter(first, -1);
  if (days === 'month') return { from: first };
  if (days === 'last-month') return { from: `${eve.slice(0, 7)}-01`, to: eve };
  return days === 'custom' ? { from: from || null, to: to || null } : { days };
}

const Figures = ({ total }: Pick<SpendReport, 'total'>) => (
  <dl className="figures totals">
    {Object.entries({
      Cost: describeCost(total),
      Tokens: count(tokensOf(total)),
      Runs: count(total.runs ?? 0),
      'From cache': `${Math.round((100 * total.cached_tokens) / (total.input_tokens || 1))}%`,
    }).map(([name, value]) => (
      <div key={name} className="card">
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

function Report({
  report,
  by,
  filters,
}: {
  report: SpendReport;
  by: SpendDimension;
  filters: Filters<'show'>;
}) {
  const { rows, total, from, to } = report;
  const { show } = filters.values;
  const measure = show === 'cost' ? 'cost_usd' : show === 'tokens' ? 'tokens' : measureOf([total]);
  const groups = groupsOf(rows, by, measure);
  const series = by === 'day' ? [groupOf('All', rows)] : withOthers(groups, MAX_SERIES);
  return (
    <>
      <Figures total={total} />
      {total.unpriced_calls && (
        <p className="notice">
          {plural(total.unpriced_calls, 'call')} went to a model with no known price. Give its provider a
          price, and later calls are counted in dollars.
        </p>
      )}
      <div className={by === 'day' ? undefined : 'two-thirds breakdown'}>
        <Card
          title="By day"
          actions={
            <Segments
              label="Show"
              of={['Cost', 'Tokens']}
              chosen={measure === 'tokens' ? 'Tokens' : 'Cost'}
              choose={(choice) => filters.set({ show: choice.toLowerCase() })}
            />
          }
        >
          <DayChart series={series} days={daysFrom(from, to)} measure={measure} />
        </Card>
        {by !== 'day' && (
          <Card title={`By ${by}`}>
            <Bars
              shares={series.map((each, index) => ({ ...each, colour: `series-${index}` }))}
              measure={measure}
            />
          </Card>
        )}
      </div>
      <SpendTable groups={groups} by={by} />
    </>
  );
}

export function SpendPage() {
  const filters = useFilters(DEFAULTS);
  const period = periodOf(filters.values);
  const by = SPEND_DIMENSIONS.find((each) => each === filters.values.by) ?? 'team';
  const spend = useOne('GET /v1/spend', { ...period, by: `day,${by}` }, { refetchInterval: POLL_MS });
  const { data } = spend;
  const part = useCan('admin') ? '' : ' Of a private team, you see only your own part.';
  return (
    <Page
      title="Spend"
      about={`Days are in UTC, and a run counts on the day on which it began.${part}`}
      actions={
        data && (
          <Action
            act={() =>
              download(api.fetch('GET /v1/spend.csv', period), `spend-${data.from}-to-${data.to}.csv`)
            }
          >
            <Download /> Download CSV
          </Action>
        )
      }
    >
      <div className="filter-bar">
        <FilterSelect filters={filters} name="days" label="Period" of={PERIODS} />
        {filters.values.days === 'custom' && (
          <>
            <FilterDate filters={filters} name="from" label="From" />
            <FilterDate filters={filters} name="to" label="To" />
          </>
        )}
        <Segments
          label="Group by"
          of={SPEND_DIMENSIONS.map(words)}
          chosen={words(by)}
          choose={(choice) => filters.set({ by: choice.toLowerCase() })}
        />
      </div>
      <Loaded query={spend}>
        {(report) => (
          <>
            {report.rows.length > 0 ? (
              <Report report={report} by={by} filters={filters} />
            ) : (
              <Empty icon={ChartColumn} title="Nothing was spent in this period">
                Each model call shows here as soon as it is answered.
              </Empty>
            )}
            {report.caps.length > 0 && <Caps caps={report.caps} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
