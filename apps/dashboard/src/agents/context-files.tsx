import type { AgentView } from '@convoke/contracts';
import type { RequestOptions } from '@convoke/sdk';
import { FileText } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useCan } from '../api/resources';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Editing } from '../ui/editing';
import { Form, Input, TextArea } from '../ui/form';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Picker } from '../ui/picker';
import { Exact } from '../ui/text';

export function ContextFiles({ agent }: { agent: AgentView }) {
  const personal = agent.agent_type === 'open';
  const mayAdd = useCan(personal ? 'operator' : 'admin');
  const write = (name: string, content: string, options?: RequestOptions) =>
    api.call('PUT /v1/agents/:agent/files/:name', { agent: agent.id, name, body: { content } }, options);
  const files = useAll('GET /v1/agents/:agent/files', 'files', { agent: agent.id });
  return (
    <>
      <div className="toolbar">
        <p className="muted">
          These go into the agent's prompt.
          {personal && ' It is an open agent, so what you change holds for you alone.'}
        </p>
        {mayAdd && (
          <Opener title="Add file">
            {(close) => (
              <Form close={close} save={(values) => write(values.text('name'), values.raw('content'))}>
                <Input label="Name" name="name" required placeholder="USER.md" />
                <TextArea label="Content" name="content" className="code" rows={10} />
              </Form>
            )}
          </Opener>
        )}
      </div>
      <Loaded
        query={files}
        empty={
          <Empty icon={FileText} title="No context files">
            Summoning writes SOUL.md and IDENTITY.md from the agent's description.
          </Empty>
        }
      >
        {(all) => (
          <Picker
            label="Context files"
            items={all}
            keyOf={({ name }) => name}
            entry={({ name, editable }) => [name, editable ? 'Editable' : 'Read-only']}
          >
            {({ name, content, editable, etag }) => (
              <>
                <div className="card-head">
                  <h2>{name}</h2>
                  {editable && (
                    <Delete
                      what={name}
                      remove={() =>
                        api.call(
                          'DELETE /v1/agents/:agent/files/:name',
                          { agent: agent.id, name },
                          { ifMatch: etag },
                        )
                      }
                    >
                      The agent will no longer read it.
                    </Delete>
                  )}
                </div>
                {editable ? (
                  <Editing
                    key={name}
                    of={{ name, content, editable, etag }}
                    reread={() => api.call('GET /v1/agents/:agent/files/:name', { agent: agent.id, name })}
                    textOf={(file) => file.content}
                  >
                    {(shown, ifUnchanged) => (
                      <Form
                        done="Saved."
                        save={(values) =>
                          ifUnchanged((options) => write(name, values.raw('content'), options))
                        }
                      >
                        <TextArea
                          label="Content"
                          name="content"
                          className="code"
                          rows={16}
                          defaultValue={shown.content}
                        />
                      </Form>
                    )}
                  </Editing>
                ) : (
                  <Exact text={content} />
                )}
              </>
            )}
          </Picker>
        )}
      </Loaded>
    </>
  );
}
