import { Network } from 'lucide-react';
import { Link } from 'wouter';
import { useCan, useTeams } from '../api/resources';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { path } from '../ui/path';
import { Table } from '../ui/table';
import { TeamForm } from './team-form';

export const TeamsPage = () => (
  <Page
    title="Teams"
    about="A lead, and the specialists that it delegates to."
    actions={
      useCan('admin') && (
        <Opener title="Create Team" className="primary">
          {(close) => <TeamForm close={close} />}
        </Opener>
      )
    }
  >
    <Loaded
      query={useTeams()}
      empty={
        <Empty icon={Network} title="No teams yet">
          Put agents together here, or apply a team file with <code>convoke apply -f team.yaml</code>.
        </Empty>
      }
    >
      {(teams) => (
        <Table
          rows={teams}
          keyOf={({ id }) => id}
          columns={{
            Team: ({ name, description }) => (
              <>
                <Link className="name" href={path`/teams/${name}`}>
                  {name}
                </Link>
                <small className="clamp">{description}</small>
              </>
            ),
            Lead: ({ lead }) => lead,
            Members: ({ agents, lead }) =>
              agents.flatMap(({ name }) => (name === lead ? [] : [name])).join(', ') || 'None',
          }}
        />
      )}
    </Loaded>
  </Page>
);
