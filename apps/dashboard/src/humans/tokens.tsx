import { KeyRound } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Table } from '../ui/table';
import { End } from './end';
import { USE_POLL_MS } from './sessions';

export const Tokens = () => (
  <>
    <Loaded
      query={useAll('GET /v1/tokens', 'tokens', {}, { refetchInterval: USE_POLL_MS })}
      empty={
        <Empty icon={KeyRound} title="Nobody has a token">
          A token is for the command line and programs. Issue one under a person's Access.
        </Empty>
      }
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ id }) => id}
          columns={{
            Human: ({ human }) => <strong className="name">{human}</strong>,
            Issued: ({ issued_at }) => (issued_at ? when(issued_at) : 'Not known'),
            'Last used': ({ last_used_at }) => (last_used_at ? when(last_used_at) : 'No use seen'),
            Actions: ({ id, human }) => (
              <End what={`the token of ${human}`} end={() => api.call('DELETE /v1/tokens/:id', { id })}>
                It stops working at once, with the sessions that it opened. Their other ways in go on.
              </End>
            ),
          }}
        />
      )}
    </Loaded>
    <p className="muted">
      The administrator's own token is <code>CONVOKE_TOKEN</code>, or the file <code>token</code> in the home.
      To end it, change it there and restart.
    </p>
  </>
);
