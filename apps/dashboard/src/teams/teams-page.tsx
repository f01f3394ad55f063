import { MANAGER_TEAM } from '@convoke/contracts';
import { Network } from 'lucide-react';
import { Link } from 'wouter';
import { useCan, useTeams } from '../api/resources';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { path } from '../ui/path';
import { Table } from '../ui/table';
import { NewTeamForm } from './new-team-form';

export const TeamsPage = () => (
  <Page
    title="Teams"
    about="A lead, and the specialists that it delegates to."
    actions={
      useCan('admin') && (
        <>
          <Link className="button" href={path`/teams/${MANAGER_TEAM}/settings`}>
            The Manager's settings
          </Link>
          <Opener title="Create Team" className="primary">
            {(close) => <NewTeamForm close={close} />}
          </Opener>
        </>
      )
    }
  >
    <Loaded
      query={useTeams()}
      empty={
        <Empty icon={Network} title="No teams yet">
          An administrator can create one in a single step, with a lead and a coder who works on your
          repository.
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
