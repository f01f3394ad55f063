import { TeamFilter } from '../teams/team-filter';
import { Page } from '../ui/page';
import { useFilters } from '../ui/use-filters';
import { Board } from './board';
import { BOARD_RUNS } from './use-board';

export function BoardPage() {
  const filters = useFilters({ team: '' });
  const { team } = filters.values;
  return (
    <Page
      fill
      title="Task Board"
      about={`The tasks of the latest ${BOARD_RUNS} runs, as they move.`}
      actions={<TeamFilter filters={filters} />}
    >
      <Board key={team} team={team || undefined} />
    </Page>
  );
}
