import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Action, Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card } from '../ui/page';
import { Table } from '../ui/table';
import { Exact } from '../ui/text';

export const SetAside = ({ pollMs }: { pollMs: number }) => (
  <Card title="Set aside">
    <Loaded
      query={useAll('GET /v1/set-aside', 'entries', { limit: 200 }, { refetchInterval: pollMs })}
      empty={
        <p className="muted">
          Nothing. An event that a service cannot handle is kept here, so that it holds up no others.
        </p>
      }
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ id }) => id}
          columns={{
            Reason: ({ reason }) => <span className="clamp">{reason}</span>,
            Service: ({ service }) => service,
            When: ({ at }) => when(at),
            Actions: ({ id, reason, entry }) => (
              <>
                <Opener wide title="Inspect">
                  {() => <Exact text={`${reason}\n\n${entry}`} />}
                </Opener>
                <Action
                  done="It is back in its queue."
                  act={() => api.call('POST /v1/set-aside/:id/retry', { id })}
                >
                  Retry
                </Action>
                <Delete what="this event" remove={() => api.call('DELETE /v1/set-aside/:id', { id })}>
                  It will never be handled.
                </Delete>
              </>
            ),
          }}
        />
      )}
    </Loaded>
  </Card>
);
