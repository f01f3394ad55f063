import type { MemoryView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Editing } from '../ui/editing';
import { Form, TextArea } from '../ui/form';
import { when } from '../ui/format';

/** Which memory: the team's own, or that of a conversation. */
export interface MemoryAddress {
  team: string;
  conversation?: string;
  conversation_id?: string;
}

export const Remembered = ({ noted_by, task, outcome, corrected }: MemoryView) => (
  <div className="remembered">
    {!noted_by && <strong className="name">{task}</strong>}
    <p>{outcome}</p>
    {corrected && (
      <small>
        Corrected by {corrected.by}, {when(corrected.at)}
      </small>
    )}
  </div>
);

export function EntryActions({ of, memory }: { of: MemoryView; memory: MemoryAddress }) {
  const address = { ...memory, entry: of.id };
  const what = of.noted_by ? 'this note' : "this run's entry";
  return (
    <>
      <Opener title={`Correct ${what}`} label="Correct">
        {(close) => (
          <Editing
            of={of}
            reread={() => api.call('GET /v1/teams/:team/memory/:entry', address)}
            textOf={({ task, outcome }) => `${task}\n${outcome}\n`}
          >
            {({ noted_by, task, outcome }, ifUnchanged) => (
              <Form
                done="Corrected."
                close={close}
                save={(values) => {
                  const body = { task: values.optional('task'), outcome: values.text('outcome') };
                  return ifUnchanged((options) =>
                    api.call('PATCH /v1/teams/:team/memory/:entry', { ...address, body }, options),
                  );
                }}
              >
                {!noted_by && <TextArea label="Asked" name="task" required defaultValue={task} />}
                <TextArea
                  label={noted_by ? 'Note' : 'Outcome'}
                  name="outcome"
                  required
                  rows={5}
                  defaultValue={outcome}
                  hint="Agents get this from now on. The run's own answer and transcript stay as they were."
                />
              </Form>
            )}
          </Editing>
        )}
      </Opener>
      <Delete
        what={what}
        remove={() => api.call('DELETE /v1/teams/:team/memory/:entry', address, { ifMatch: of.etag })}
      >
        The team will no longer recall it. The run itself stays.
      </Delete>
    </>
  );
}
