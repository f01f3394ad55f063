import { useTeams } from '../api/resources';
import { FilterSelect } from '../ui/filter-bar';
import type { Filters } from '../ui/use-filters';

interface Props {
  filters: Filters<'team'>;
  /** Choices that come before the teams. */
  others?: [value: string, label: string][];
}

export function TeamFilter({ filters, others = [] }: Props) {
  const names = (useTeams().data ?? []).map(({ name }) => name);
  return (
    <FilterSelect filters={filters} name="team" label="Team" any="All teams" of={[...others, ...names]} />
  );
}
