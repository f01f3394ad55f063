import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card } from '../ui/page';
import { Table } from '../ui/table';
import { PairForm } from './pair-form';

export const Pairings = () => (
  <Card title="Waiting to be paired">
    <Loaded
      query={useAll('GET /v1/pairings', 'pairings')}
      empty={<p className="muted">Nobody. A stranger who writes to a bot gets a code, and appears here.</p>}
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ code }) => code}
          columns={{
            Code: ({ code }) => <code>{code}</code>,
            From: ({ name, identity }) => `${name} (${identity})`,
            Channel: ({ channel }) => channel,
            Expires: ({ expires_at }) => when(expires_at),
            Actions: ({ code }) => (
              <>
                <Opener title={`Pair ${code}`} label="Pair">
                  {(close) => <PairForm code={code} close={close} />}
                </Opener>
                <Action done="Refused." act={() => api.call('DELETE /v1/pairings/:code', { code })}>
                  Refuse
                </Action>
              </>
            ),
          }}
        />
      )}
    </Loaded>
  </Card>
);
