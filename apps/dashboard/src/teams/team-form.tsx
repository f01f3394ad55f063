import { teamChangesSchema, type TeamView } from '@convoke/contracts';
import type { RequestOptions } from '@convoke/sdk';
import { useState } from 'react';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { isStandalone, useAgents } from '../api/resources';
import { Editing, unconditionally, type IfUnchanged } from '../ui/editing';
import { Checks, Form, Input, Select, TextArea, type Option, type Values } from '../ui/form';
import { Loaded } from '../ui/loaded';

export const PROGRESS: Option[] = [
  ['direct', 'Direct: updates go to the chat'],
  ['leader', 'Leader: the lead decides what to tell'],
  ['off', 'Off'],
];

interface Props {
  team?: TeamView;
  close?: () => void;
}

/** Changes a team, or without one creates it. */
export const TeamForm = ({ team, close }: Props) =>
  team ? (
    <Editing of={team} reread={(): Promise<TeamView> => api.call('GET /v1/teams/:team', { team: team.name })}>
      {(shown, ifUnchanged) => <Fields team={shown} close={close} ifUnchanged={ifUnchanged} />}
    </Editing>
  ) : (
    <Fields close={close} ifUnchanged={unconditionally} />
  );

function Fields({ team, close, ifUnchanged }: Props & { ifUnchanged: IfUnchanged }) {
  const [lead, setLead] = useState(team?.lead ?? '');
  function save(values: Values, options: RequestOptions) {
    const roster = { description: values.text('description'), lead, members: values.all('members') };
    return team
      ? api.call(
          'PATCH /v1/teams/:team',
          {
            team: team.name,
            body: {
              ...roster,
              workspace_scope: values.choice('workspace_scope', teamChangesSchema.shape.workspace_scope),
              progress: values.choice('progress', teamChangesSchema.shape.progress),
            },
          },
          options,
        )
      : api.call('POST /v1/teams', { body: { name: values.text('name'), ...roster } });
  }
  return (
    <Loaded query={useAgents()}>
      {(agents) => {
        const free = agents.filter((agent) => isStandalone(agent) || (team && agent.team === team.name));
        const options = (some: typeof free) => some.map(({ agent_key }): Option => [agent_key, agent_key]);
        if (free.length === 0)
          return (
            <p>
              A team is made of agents that are in no other team, and there are none.{' '}
              <Link href="/agents">Create its agents</Link> first.
            </p>
          );
        return (
          <Form
            save={(values) => ifUnchanged((conditions) => save(values, conditions))}
            close={close}
            done={team && 'Saved.'}
          >
            {!team && <Input label="Name" name="name" required maxLength={100} />}
            <TextArea label="Description" name="description" rows={2} defaultValue={team?.description} />
            <Select
              label="Lead"
              required
              value={lead}
              onChange={({ target }) => setLead(target.value)}
              options={[['', 'Choose an agent'], ...options(free)]}
              hint={
                team && lead !== team.lead
                  ? `${team.lead} stays in the team, unless it is an open agent.`
                  : 'People talk to the lead, and it delegates.'
              }
            />
            <Checks
              label="Members"
              name="members"
              options={options(
                free.filter(
                  ({ agent_key, agent_type }) =>
                    ![lead, team?.lead].includes(agent_key) && agent_type === 'predefined',
                ),
              )}
              chosen={team?.agents
                .map(({ name }) => name)
                .filter((name) => name !== lead && name !== team.lead)}
              hint="Only predefined agents can be delegated to."
            />
            {team && (
              <>
                <Select
                  label="Workspace Scope"
                  name="workspace_scope"
                  defaultValue={team.workspace_scope}
                  options={[
                    ['isolated', 'Isolated: a folder for each conversation'],
                    ['shared', 'Shared: one folder for all'],
                  ]}
                />
                <Select
                  label="Progress Notifications"
                  name="progress"
                  defaultValue={team.progress ?? ''}
                  options={team.progress ? PROGRESS : [['', 'As each channel says'], ...PROGRESS]}
                />
              </>
            )}
          </Form>
        );
      }}
    </Loaded>
  );
}
