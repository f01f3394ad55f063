import { api } from '../api/gateway';
import { usePages } from '../api/queries';
import { Action } from '../ui/actions';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { toast } from '../ui/toasts';

async function resend(id: string): Promise<void> {
  const { status, reason } = await api.call('POST /v1/deliveries/:id/resend', { id });
  toast(reason ?? 'Sent.', status !== 'sent');
}

export const Undelivered = () => (
  <Card title="Undelivered messages">
    <Loaded
      query={usePages('GET /v1/deliveries', 'deliveries')}
      empty={
        <p className="muted">None. A message that did not reach its chat, or may not have, is kept here.</p>
      }
    >
      {(rows) => (
        <Table
          rows={rows}
          keyOf={({ id }) => id}
          columns={{
            Message: ({ text, reason, part }) => (
              <>
                <span className="clamp">{text}</span>
                <small>
                  {part && `Part ${part.number} of ${part.of} · `}
                  {reason}
                </small>
              </>
            ),
            Status: ({ status }) => (
              <Status of={status} label={status === 'unknown' ? 'May have arrived' : undefined} />
            ),
            To: ({ channel, chat }) => `${channel}: ${chat}`,
            When: ({ at }) => when(at),
            Actions: ({ id }) => (
              <>
                <Action act={() => resend(id)}>Resend</Action>
                <Action act={() => api.call('DELETE /v1/deliveries/:id', { id })}>Dismiss</Action>
              </>
            ),
          }}
        />
      )}
    </Loaded>
  </Card>
);
