import type { SessionView } from '@convoke/contracts';
import { MonitorSmartphone } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { signOut } from '../api/sign-out';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { End } from './end';

/** A new session, and the use of one, are announced to nobody. */
export const USE_POLL_MS = 10_000;

const METHODS = { token: 'Token', link: 'Sign-in link', sso: 'Single sign-on' };

const browserOf = ({ browser }: SessionView) => browser ?? 'An unknown browser';

const EndSession = (session: SessionView) => (
  <End
    what={`the session of ${session.human}`}
    end={session.current ? signOut : () => api.call('DELETE /v1/sessions/:id', { id: session.id })}
  >
    {session.current ? 'This signs you out here.' : `${browserOf(session)} is signed out at once.`} Other
    sessions go on.
  </End>
);

/** Everyone's, or your own. */
export const Sessions = ({ all }: { all?: true }) => (
  <Loaded
    query={useAll('GET /v1/sessions', 'sessions', { all }, { refetchInterval: USE_POLL_MS })}
    empty={
      <Empty icon={MonitorSmartphone} title="No sessions">
        Each browser that signs in is listed here.
      </Empty>
    }
  >
    {(rows) => (
      <Table
        rows={rows}
        keyOf={({ id }) => id}
        columns={{
          Session: (session) => (
            <>
              <strong>{all ? session.human : browserOf(session)}</strong>{' '}
              {session.current && <Status of="active" label="This one" />}
              {all && <small>{browserOf(session)}</small>}
            </>
          ),
          'Signed in': ({ method, created_at }) => (
            <>
              {method ? METHODS[method] : 'Link or token'} <small>{when(created_at)}</small>
            </>
          ),
          'Last seen': ({ last_seen_at }) => (last_seen_at ? when(last_seen_at) : 'Not known'),
          Expires: ({ expires_at }) => when(expires_at),
          Actions: (session) => <EndSession {...session} />,
        }}
      />
    )}
  </Loaded>
);
