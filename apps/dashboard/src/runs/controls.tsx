import { hasEnded, taskHasEnded, type RunView } from '@convoke/contracts';
import { Pause, Play } from 'lucide-react';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form, Input, Select, TextArea, type Values } from '../ui/form';

function budgetIn(values: Values) {
  const number = (name: string) => (values.optional(name) ? Number(values.text(name)) : undefined);
  return {
    max_tokens: number('max_tokens'),
    max_cost_usd: number('max_cost_usd'),
    max_delegations: number('max_delegations'),
    max_duration: values.optional('max_duration'),
  };
}

/** Steer, pause, resume and stop. In a chat, the message box steers. */
export function Controls({ run, steers = true }: { run: RunView; steers?: boolean }) {
  if (!useCan('operator') || hasEnded(run.status)) return null;
  const working = new Set(
    run.tasks.flatMap(({ status, assigned_to }) =>
      assigned_to && !taskHasEnded(status) ? [assigned_to] : [],
    ),
  );
  const { budget } = run;
  return (
    <>
      {steers && (
        <Opener title="Steer" className="primary">
          {(close) => (
            <Form
              submit="Send"
              done="Sent."
              close={close}
              save={(values) =>
                api.call('POST /v1/runs/:run/messages', {
                  run: run.id,
                  body: { text: values.text('text'), to: values.optional('to') },
                })
              }
            >
              <TextArea
                label="Message"
                name="text"
                required
                hint="The agent reads it before its next step."
              />
              <Select
                label="To"
                name="to"
                options={[['', run.agent], ...[...working].map((name) => [name, name] as const)]}
              />
            </Form>
          )}
        </Opener>
      )}
      {run.status !== 'paused' ? (
        <Action act={() => api.call('POST /v1/runs/:run/pause', { run: run.id })}>
          <Pause /> Pause
        </Action>
      ) : run.waiting_on.some(({ kind }) => kind === 'budget') ? (
        <Opener title="Raise the budget">
          {(close) => (
            <Form
              submit="Resume"
              close={close}
              save={(values) =>
                api.call('POST /v1/runs/:run/resume', { run: run.id, body: { budget: budgetIn(values) } })
              }
            >
              <p>{run.reason}</p>
              <div className="pair">
                <Input
                  label="Tokens"
                  name="max_tokens"
                  type="number"
                  min={1}
                  defaultValue={budget.max_tokens}
                />
                <Input
                  label="Cost in dollars"
                  name="max_cost_usd"
                  type="number"
                  min={0}
                  step="any"
                  defaultValue={budget.max_cost_usd}
                />
                <Input
                  label="Delegations"
                  name="max_delegations"
                  type="number"
                  min={1}
                  defaultValue={budget.max_delegations}
                />
                <Input label="Duration" name="max_duration" defaultValue={budget.max_duration} />
              </div>
            </Form>
          )}
        </Opener>
      ) : (
        <Action act={() => api.call('POST /v1/runs/:run/resume', { run: run.id })}>
          <Play /> Resume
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
            <p>Every agent stops and the open tasks are cancelled. A stopped run cannot be resumed.</p>
          </Form>
        )}
      </Opener>
    </>
  );
}
