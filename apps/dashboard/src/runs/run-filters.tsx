import { runStatusSchema } from '@convoke/contracts';
import { useAll } from '../api/queries';
import { useCan, useMe } from '../api/resources';
import { TeamFilter } from '../teams/team-filter';
import { FilterBar, FilterDate, FilterSelect, SearchBox } from '../ui/filter-bar';
import { words } from '../ui/format';
import { useFilters } from '../ui/use-filters';

export const useRunFilters = () =>
  useFilters({ query: '', status: '', team: '', requested_by: '', since: '', until: '' });

const STATUSES = runStatusSchema.options.map((each) => [each, words(each)] as const);

interface Props {
  filters: ReturnType<typeof useRunFilters>;
  /** Who asked for the runs that are shown. Only an administrator may list everyone. */
  askers: string[];
}

export function RunFilters({ filters, askers }: Props) {
  const me = useMe();
  const humans = useAll('GET /v1/humans', 'humans', {}, { enabled: useCan('admin') }).data ?? [];
  const people = [...[...(me ? [me] : []), ...humans].map(({ name }) => name), ...askers];
  return (
    <FilterBar filters={filters}>
      <SearchBox filters={filters} name="query" label="Search runs" />
      <FilterSelect filters={filters} name="status" label="Status" any="Any status" of={STATUSES} />
      <TeamFilter filters={filters} />
      <FilterSelect
        filters={filters}
        name="requested_by"
        label="Asked by"
        any="Asked by anyone"
        of={people.toSorted((a, b) => a.localeCompare(b))}
      />
      <FilterDate filters={filters} name="since" label="From" />
      <FilterDate filters={filters} name="until" label="To" />
    </FilterBar>
  );
}
