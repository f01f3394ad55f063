import { useTeams } from '../api/resources';
import { FilterSelect } from '../ui/filter-bar';
import { Page } from '../ui/page';
import { useFilters } from '../ui/use-filters';
import { Board } from './board';
import { BOARD_RUNS } from './use-board';

export function BoardPage() {
  const filters = useFilters({ team: '' });
  const { team } = filters.values;
  const teams = useTeams().data ?? [];
  return (
    <Page
      fill
      title="Task Board"
      about={`The tasks of the latest ${BOARD_RUNS} runs, as they move.`}
      actions={
        <FilterSelect
          filters={filters}
          name="team"
          label="Team"
          any="All teams"
          of={teams.map(({ name }) => name)}
        />
      }
    >
      <Board key={team} team={team || undefined} />
    </Page>
  );
}
