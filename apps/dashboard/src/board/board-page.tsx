import { useState } from 'react';
import { useTeams } from '../api/resources';
import { Options } from '../ui/form';
import { Page } from '../ui/page';
import { Board } from './board';
import { BOARD_RUNS } from './use-board';

export function BoardPage() {
  const [team, setTeam] = useState('');
  const teams = useTeams().data ?? [];
  return (
    <Page
      fill
      title="Task Board"
      about={`The tasks of the latest ${BOARD_RUNS} runs, as they move.`}
      actions={
        <select aria-label="Team" value={team} onChange={({ target }) => setTeam(target.value)}>
          <Options of={[['', 'All teams'], ...teams.map(({ name }) => [name, name] as const)]} />
        </select>
      }
    >
      <Board key={team} team={team || undefined} />
    </Page>
  );
}
