import { Bot } from 'lucide-react';
import { Link } from 'wouter';
import { isManager, useAgents, useCan } from '../api/resources';
import { Opener } from '../ui/dialog';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { NewAgentForm } from './new-agent-form';

export const AgentsPage = () => (
  <Page
    title="Agents"
    about="Specialists and leads. One that is in no team works for the Manager."
    actions={
      useCan('admin') && (
        <Opener title="Create Agent" className="primary">
          {(close) => <NewAgentForm close={close} />}
        </Opener>
      )
    }
  >
    <Loaded
      query={useAgents()}
      empty={
        <Empty icon={Bot} title="No agents yet">
          An administrator describes a specialist in a sentence or two, and Convoke writes the rest.
        </Empty>
      }
    >
      {(agents) => (
        <Table
          rows={agents}
          keyOf={({ id }) => id}
          columns={{
            Agent: ({ id, display_name, agent_key }) => (
              <>
                <Link className="name" href={path`/agents/${id}`}>
                  {display_name}
                </Link>
                {display_name !== agent_key && <small>{agent_key}</small>}
              </>
            ),
            Status: ({ status }) => <Status of={status} />,
            Type: ({ agent_type }) => words(agent_type),
            Team: (agent) =>
              isManager(agent)
                ? 'Above all teams'
                : agent.team
                  ? `${agent.team}${agent.leads ? ' (lead)' : ''}`
                  : 'Standalone',
            Model: ({ provider, model }) => (model ? `${provider}/${model}` : 'Default'),
          }}
        />
      )}
    </Loaded>
  </Page>
);
