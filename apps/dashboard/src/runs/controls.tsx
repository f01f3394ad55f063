import { hasEnded, taskHasEnded, type RunView } from '@convoke/contracts';
import { Pause } from 'lucide-react';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form, Select, TextArea, type Values } from '../ui/form';
import { useRequestKey } from './use-request-key';

function SteerForm({ run, close }: { run: RunView; close: () => void }) {
  const headersFor = useRequestKey();
  const working = new Set(
    run.tasks.flatMap(({ status, assigned_to }) =>
      assigned_to && !taskHasEnded(status) ? [assigned_to] : [],
    ),
  );
  function save(values: Values) {
    const body = { text: values.text('text'), to: values.optional('to') };
    return api.call('POST /v1/runs/:run/messages', { run: run.id, body }, { headers: headersFor(body) });
  }
  return (
    <Form submit="Send" done="Sent." close={close} save={save}>
      <TextArea label="Message" name="text" required hint="The agent reads it before its next step." />
      <Select
        label="To"
        name="to"
        options={[['', run.agent], ...[...working].map((name) => [name, name] as const)]}
      />
    </Form>
  );
}

/** Steer, pause and stop. In a chat, the message box steers. */
export function Controls({ run, steers = true }: { run: RunView; steers?: boolean }) {
  if (!useCan('operator') || hasEnded(run.status)) return null;
  return (
    <>
      {steers && (
        <Opener title="Steer" className="primary">
          {(close) => <SteerForm run={run} close={close} />}
        </Opener>
      )}
      {run.status !== 'paused' && (
        <Action act={() => api.call('POST /v1/runs/:run/pause', { run: run.id })}>
          <Pause /> Pause
        </Action>
      )}
      <Opener title="Stop" className="danger">
        {(close) => (
          <Form
            danger
            submit="Stop the run"
            close={close}
            save={() => api.call('POST /v1/runs/:run/cancel', { run: run.id })}
          >
            <p>
              Every agent stops and the open tasks are cancelled. Retry does the rest later, and keeps what
              was accepted.
            </p>
          </Form>
        )}
      </Opener>
    </>
  );
}
