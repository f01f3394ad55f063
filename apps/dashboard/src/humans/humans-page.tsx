import type { Human } from '@convoke/contracts';
import { Users } from 'lucide-react';
import { useState } from 'react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Action, Delete } from '../ui/actions';
import { Dialog, Opener } from '../ui/dialog';
import { Form, Input } from '../ui/form';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { Table } from '../ui/table';
import { HumanForm, type Issued } from './human-form';

type HumanView = Human & { has_token: boolean; revoked: boolean };
type Show = (issued: Issued) => void;

function TokenForm({
  human: { name, has_token, revoked },
  show,
  close,
}: {
  human: HumanView;
  show: Show;
  close: () => void;
}) {
  return (
    <Form
      submit="Issue a new token"
      close={close}
      save={() => api.call('POST /v1/humans/:name/token', { name }).then(show)}
    >
      <p>
        {has_token
          ? `The token that ${name} has now will stop working.`
          : revoked
            ? `${name} is revoked. A new token gives them their access again, in chat too.`
            : `${name} has no token, and can only use chat.`}
      </p>
      {!revoked && (
        <div className="row">
          <Action
            className="danger"
            done="Revoked."
            act={() => api.call('DELETE /v1/humans/:name/token', { name }).then(close)}
          >
            Revoke all access
          </Action>
        </div>
      )}
    </Form>
  );
}

const People = ({ show }: { show: Show }) => (
  <Loaded
    query={useAll('GET /v1/humans', 'humans')}
    empty={
      <Empty icon={Users} title="Only the administrator so far">
        Give each colleague a token, a role and a reach of their own.
      </Empty>
    }
  >
    {(rows) => (
      <Table
        rows={rows}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name, identities }) => (
            <>
              <strong className="name">{name}</strong>
              <small>{identities.join(', ')}</small>
            </>
          ),
          Role: ({ role }) => words(role),
          Reach: ({ reach }) =>
            reach === 'everything'
              ? 'Everything'
              : [...reach.teams, ...reach.workers].join(', ') || 'Nothing',
          Token: ({ has_token, revoked }) => (revoked ? 'Revoked' : has_token ? 'Issued' : 'None'),
          Actions: (human) => (
            <>
              <Opener title={`Edit ${human.name}`} label="Edit">
                {(close) => <HumanForm human={human} show={show} close={close} />}
              </Opener>
              <Opener title={`Token of ${human.name}`} label="Token">
                {(close) => <TokenForm human={human} show={show} close={close} />}
              </Opener>
              <Delete
                what={human.name}
                remove={() => api.call('DELETE /v1/humans/:name', { name: human.name })}
              >
                Their token stops working at once.
              </Delete>
            </>
          ),
        }}
      />
    )}
  </Loaded>
);

export function HumansPage() {
  const [issued, show] = useState<Issued>();
  const copyable = { readOnly: true, onFocus: ({ target }: { target: HTMLInputElement }) => target.select() };
  return (
    <Page
      title="Humans"
      about="Who may see, ask and decide."
      actions={
        <Opener title="Add Human" className="primary">
          {(close) => <HumanForm show={show} close={close} />}
        </Opener>
      }
    >
      <People show={show} />
      {issued && (
        <Dialog title={`New token for ${issued.name}`} close={() => show(undefined)}>
          <p className="notice warn">Copy it now. It is not shown again.</p>
          <Input label="Token" value={issued.token} {...copyable} />
          <Input label="Sign-in link" value={`${location.origin}/#token=${issued.token}`} {...copyable} />
        </Dialog>
      )}
    </Page>
  );
}
