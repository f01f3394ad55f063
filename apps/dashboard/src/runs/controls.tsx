import { hasEnded, taskHasEnded, type RunView } from '@convoke/contracts';
import { Pause } from 'lucide-react';
import { useState } from 'react';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { Action } from '../ui/actions';
import { Dialog, Opener } from '../ui/dialog';
import { Form, Select, TextArea, type Values } from '../ui/form';
import { isRepeat } from '../ui/once';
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
      {hasEnded(run.status) && (
        <p className="notice warn" role="status">
          The run has ended, and takes no more messages. Copy yours into its conversation.
        </p>
      )}
      <TextArea label="Message" name="text" required hint="The agent reads it before its next step." />
      <Select
        label="To"
        name="to"
        options={[['', run.agent], ...[...working].map((name) => [name, name] as const)]}
      />
    </Form>
  );
}

/** Its dialog stays when the run ends, so that a message does not vanish as it is being typed. */
export function Steer({ run }: { run: RunView }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      {useCan('operator') && !hasEnded(run.status) && (
        <button
          className="primary"
          aria-haspopup="dialog"
          onClick={(event) => isRepeat(event) || setOpen(true)}
        >
          Steer
        </button>
      )}
      {isOpen && (
        <Dialog title="Steer" close={close}>
          <SteerForm run={run} close={close} />
        </Dialog>
      )}
    </>
  );
}

/** Pause and stop. */
export function Controls({ run }: { run: RunView }) {
  if (!useCan('operator') || hasEnded(run.status)) return null;
  return (
    <>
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
