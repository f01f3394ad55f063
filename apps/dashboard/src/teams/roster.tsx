import type { TeamView } from '@convoke/contracts';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useAgents, useCan } from '../api/resources';
import { Opener } from '../ui/dialog';
import { Form, Input } from '../ui/form';
import { path } from '../ui/path';
import { Table } from '../ui/table';

export function Roster({ team }: { team: TeamView }) {
  const admin = useCan('admin');
  const agents = useAgents().data?.filter((agent) => agent.team === team.name);
  const links = useAll('GET /v1/links', 'links', { limit: 200 }).data?.filter(
    (link) => link.team === team.name,
  );
  const limitOf = (name: string) => links?.find(({ to }) => to === name)?.max_concurrent;
  return (
    <Table
      rows={team.agents}
      keyOf={({ name }) => name}
      columns={{
        Agent: ({ name, goal }) => (
          <>
            <Link
              className="name"
              href={path`/agents/${agents?.find(({ agent_key }) => agent_key === name)?.id ?? name}`}
            >
              {name}
            </Link>
            <small className="clamp">{goal}</small>
          </>
        ),
        Role: ({ role }) => role,
        Model: ({ model }) => model ?? 'Default',
        'Tasks at once': ({ name }) => limitOf(name) ?? '–',
        Actions: ({ name }) =>
          admin &&
          limitOf(name) && (
            <Opener title={`Limit ${name}`} label="Limit">
              {(close) => (
                <Form
                  close={close}
                  save={(values) =>
                    api.call('PUT /v1/links/:team/:agent', {
                      team: team.name,
                      agent: name,
                      body: {
                        max_concurrent: Number(values.text('limit')),
                      },
                    })
                  }
                >
                  <Input
                    label="Tasks at once"
                    name="limit"
                    type="number"
                    min={1}
                    required
                    defaultValue={limitOf(name)}
                  />
                </Form>
              )}
            </Opener>
          ),
      }}
    />
  );
}
