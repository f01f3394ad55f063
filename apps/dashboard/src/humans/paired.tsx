import { MessagesSquare } from 'lucide-react';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Table } from '../ui/table';
import { End } from './end';
import { ROLE_NAMES } from './rights-fields';

/** The chat identities that are someone's. */
export function Paired() {
  const { data, error, refetch } = useAll('GET /v1/humans', 'humans');
  const pairings = data?.flatMap((human) => human.identities.map((identity) => ({ ...human, identity })));
  return (
    <Loaded
      query={{ data: pairings, error, refetch }}
      empty={
        <Empty icon={MessagesSquare} title="Nobody is paired">
          A stranger who writes to a bot waits under <Link href="/channels">Channels</Link> to be let in.
        </Empty>
      }
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ identity }) => identity}
          columns={{
            Human: ({ name }) => <strong className="name">{name}</strong>,
            Platform: ({ identity }) => words(identity.slice(0, identity.indexOf(':'))),
            'Chat identity': ({ identity }) => <code>{identity}</code>,
            Role: ({ role, revoked }) => (revoked ? 'Revoked' : ROLE_NAMES[role]),
            Actions: ({ name, identity }) => (
              <End
                what={`the pairing of ${identity}`}
                end={() => api.call('DELETE /v1/humans/:name/identities/:identity', { name, identity })}
              >
                In chat, this account is a stranger again, unless a channel lists it or is open. The other
                ways in of {name} go on.
              </End>
            ),
          }}
        />
      )}
    </Loaded>
  );
}
