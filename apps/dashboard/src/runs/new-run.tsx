import { useLocation } from 'wouter';
import { useCan } from '../api/resources';
import { useChosenAddressee } from '../chat/addressees';
import { RepositoryFields, useRepositoryChoice } from '../chat/repository-fields';
import { startRun, useConversationName } from '../chat/start-run';
import { Opener } from '../ui/dialog';
import { Form, Select, TextArea, type Values } from '../ui/form';
import { path } from '../ui/path';
import { useRequestKey } from './use-request-key';

function NewRunForm({ close }: { close: () => void }) {
  const [, navigate] = useLocation();
  const { to, select } = useChosenAddressee();
  const { repository } = useRepositoryChoice(to);
  const [nameConversation, headersFor] = [useConversationName(), useRequestKey()];
  async function save(values: Values): Promise<void> {
    const task = values.text('task').replaceAll('\r\n', '\n');
    const request = { ...to, conversation: nameConversation(), task, repository };
    navigate(path`/runs/${(await startRun(request, [], headersFor(request))).id}`);
  }
  return (
    <Form submit="Start the run" close={close} save={save}>
      <TextArea label="Request" name="task" rows={5} required />
      <Select label="Talk to" {...select} />
      <RepositoryFields to={to} />
    </Form>
  );
}

export const NewRun = () =>
  useCan('operator') && (
    <Opener title="New run" className="primary" wide>
      {(close) => <NewRunForm close={close} />}
    </Opener>
  );
