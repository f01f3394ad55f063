import type { ConversationView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { Editing } from '../ui/editing';
import { Form, Input } from '../ui/form';

export function RenameForm({ conversation, close }: { conversation: ConversationView; close: () => void }) {
  const { id } = conversation;
  const reread = async () =>
    (await api.list('GET /v1/conversations', 'conversations', { id }))[0] ?? conversation;
  return (
    <Editing of={conversation} reread={reread} textOf={({ title }) => title}>
      {({ title }, ifUnchanged) => (
        <Form
          close={close}
          save={(values) =>
            ifUnchanged((options) =>
              api.call('PATCH /v1/conversations/:id', { id, body: { title: values.text('title') } }, options),
            )
          }
        >
          <Input label="Title" name="title" defaultValue={title} required maxLength={200} autoFocus />
        </Form>
      )}
    </Editing>
  );
}
