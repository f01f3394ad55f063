import { MANAGER_TEAM } from '@convoke/contracts';
import type { ReplyOf } from '@convoke/sdk';
import { useLocation } from 'wouter';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { useCan } from '../api/resources';
import { Board } from '../board/board';
import { Delete } from '../ui/actions';
import { Loaded } from '../ui/loaded';
import { Page, Tabs } from '../ui/page';
import { path } from '../ui/path';
import { Definition } from './definition';
import { Memory } from './memory';
import { Roster } from './roster';
import { TeamSettings } from './team-settings';

/** Only an administrator gets the `definition`. */
type TeamDetail = ReplyOf<'GET /v1/teams/:team'>;

const TABS: [string, string][] = [
  ['', 'Members'],
  ['board', 'Task Board'],
  ['memory', 'Memory'],
];
const ADMIN_TABS: [string, string][] = [
  ['settings', 'Settings'],
  ['yaml', 'YAML'],
];

function Tab({ team, tab }: { team: TeamDetail; tab?: string }) {
  if (tab === 'board') return <Board team={team.name} />;
  if (tab === 'memory') return <Memory team={team} />;
  if (tab === 'yaml' && team.definition) return <Definition team={team} />;
  if (tab === 'settings' && team.settings) return <TeamSettings team={team} />;
  return <Roster team={team} />;
}

export function TeamPage({ id, tab }: { id: string; tab?: string }) {
  const [, navigate] = useLocation();
  const admin = useCan('admin');
  const query = useOne('GET /v1/teams/:team', { team: id });
  const isManager = id === MANAGER_TEAM;
  return (
    <Page
      fill={tab === 'board'}
      title={isManager ? 'The Manager' : (query.data?.name ?? 'Team')}
      about={
        isManager
          ? 'These hold for the Manager and the standalone agents. Its budget also bounds the teams that it creates.'
          : query.data?.description
      }
      back={['/teams', 'Teams']}
      actions={
        admin &&
        !isManager &&
        query.data && (
          <Delete
            what={query.data.name}
            remove={() => api.call('DELETE /v1/teams/:team', { team: id })}
            dependents={() => api.call('GET /v1/teams/:team/dependents', { team: id })}
            then={() => navigate('/teams')}
          >
            Nobody can ask this team any more. Its past runs stay.
            {query.data.origin === 'file' && ' It comes back when its team file is next applied.'}
          </Delete>
        )
      }
    >
      <Loaded query={query}>
        {(team) => (
          <>
            <Tabs base={path`/teams/${id}`} current={tab} tabs={admin ? [...TABS, ...ADMIN_TABS] : TABS} />
            <Tab team={team} tab={tab} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
