import type { TurnedAway } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form, Select, type Option, type Values } from '../ui/form';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Table } from '../ui/table';
import { NewHumanForm } from './human-form';
import { ROLE_NAMES } from './rights-fields';

function LinkForm({ subject, close }: { subject: string; close: () => void }) {
  const save = (values: Values) =>
    api.call('PATCH /v1/humans/:name', { name: values.text('human'), body: { sso: { subject } } });
  return (
    <Loaded query={useAll('GET /v1/humans', 'humans')}>
      {(humans) => (
        <Form submit="Link" done="Linked." close={close} save={save}>
          <p>
            Whoever is <code>{subject}</code> at the identity provider then signs in as this human, with their
            role and conversations. A name or an address proves nothing, so check the subject there.
          </p>
          <Select
            label="Human"
            name="human"
            required
            options={[
              ['', 'Choose…'],
              ...humans
                .filter(({ sso }) => !sso)
                .map(({ name, role }): Option => [name, `${name} (${ROLE_NAMES[role]})`]),
            ]}
          />
        </Form>
      )}
    </Loaded>
  );
}

function Actions({ id, subject, reason }: TurnedAway) {
  const forget = () => api.call('DELETE /v1/sso/turned-away/:id', { id });
  if (reason === 'removed')
    return (
      <Action act={forget} done="Their claims decide again.">
        Allow again
      </Action>
    );
  return (
    <>
      <Opener title={`Add ${subject}`} label="Add">
        {(close) => <NewHumanForm subject={subject} close={close} />}
      </Opener>
      <Opener title={`Link ${subject}`} label="Link">
        {(close) => <LinkForm subject={subject} close={close} />}
      </Opener>
      <Action act={forget}>Dismiss</Action>
    </>
  );
}

export const TurnedAwayTable = ({ rows }: { rows: TurnedAway[] }) => (
  <Table
    rows={rows}
    keyOf={({ id }) => id}
    columns={{
      Who: ({ name, email, subject }) => (
        <>
          <strong className="name">{name ?? email ?? subject}</strong>
          <small>{[name && email, `Subject ${subject}`].filter(Boolean).join(' · ')}</small>
        </>
      ),
      Why: ({ reason }) =>
        reason === 'removed' ? 'Removed by an administrator' : 'Their claims give no role',
      When: ({ at }) => when(at),
      Actions: (row) => <Actions {...row} />,
    }}
  />
);
