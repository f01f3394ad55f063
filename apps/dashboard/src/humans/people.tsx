import type { HumanView } from '@convoke/contracts';
import { Users } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Action, Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { AccessChoices } from './access-choices';
import { HumanForm } from './human-form';
import { issueLink } from './issued';
import { ROLE_NAMES } from './rights-fields';

function WaysIn({ has_token, revoked, sso, identities }: HumanView) {
  const ways = [sso && 'Single sign-on', has_token && 'Token', identities.length > 0 && 'Chat'];
  if (revoked) return <Status of="rejected" label="Revoked" />;
  if (!ways.some(Boolean)) return <span className="muted">Links only</span>;
  return (
    <span className="ways-in">{ways.map((way) => way && <Status key={way} of="plain" label={way} />)}</span>
  );
}

function Actions({ human }: { human: HumanView }) {
  const { name, etag, revoked } = human;
  return (
    <>
      {!revoked && <Action act={() => issueLink(name)}>Sign-in link</Action>}
      <Opener title={`Edit ${name}`} label="Edit">
        {(close) => <HumanForm human={human} close={close} />}
      </Opener>
      <Opener title={`Access of ${name}`} label="Access">
        {(close) => <AccessChoices human={human} close={close} />}
      </Opener>
      <Delete
        what={name}
        remove={() => api.call('DELETE /v1/humans/:name', { name }, { ifMatch: etag })}
        dependents={() => api.call('GET /v1/humans/:name/dependents', { name })}
      >
        They lose all access at once. Their conversations stay, for administrators, and their live runs go on.
      </Delete>
    </>
  );
}

export const People = () => (
  <Loaded
    query={useAll('GET /v1/humans', 'humans')}
    empty={
      <Empty icon={Users} title="Only the administrator so far">
        Add each colleague with a role and a reach of their own, and send them their sign-in link.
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
          Role: ({ role, sso }) => (
            <>
              {ROLE_NAMES[role]} {sso?.from_claims && <small>From claims</small>}
            </>
          ),
          Reach: ({ reach }) =>
            reach === 'everything'
              ? 'Everything'
              : [...reach.teams, ...reach.workers].join(', ') || 'Nothing',
          'Signs in by': (human) => <WaysIn {...human} />,
          Actions: (human) => <Actions human={human} />,
        }}
      />
    )}
  </Loaded>
);
