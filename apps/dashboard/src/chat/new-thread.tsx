import { MessageSquare } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { reload } from '../api/queries';
import { useCan, useSystem } from '../api/resources';
import { DraftScope } from '../ui/draft';
import { Select } from '../ui/form';
import { Empty } from '../ui/page';
import { path } from '../ui/path';
import { useChosenAddressee } from './addressees';
import { Composer, type Message } from './composer';
import { startRun, useConversationName } from './start-run';

function Opening() {
  const [, navigate] = useLocation();
  const { to, select } = useChosenAddressee();
  const nameConversation = useConversationName();
  const admin = useCan('admin');
  const noModel = useSystem().data?.model === null;

  async function say({ text, files, repository, headersFor }: Message): Promise<void> {
    const request = { ...to, conversation: nameConversation(), task: text, repository };
    const run = await startRun(request, files, headersFor(request, files));
    void reload('/v1/conversations');
    navigate(path`/chat/${run.conversation_id}`);
  }

  return (
    <div className="thread">
      <div className="opening">
        <Empty icon={MessageSquare} title="What should be done?">
          The Manager answers, or hands the work to the right agent or team. You can also ask one yourself.
        </Empty>
        <Select label="Talk to" {...select} />
        {noModel && (
          <p className="notice warn">
            No default model is connected.{' '}
            {admin ? <Link href="/welcome">Connect one</Link> : 'An administrator can connect one'}.
          </p>
        )}
      </div>
      <Composer placeholder="Describe the task" to={to} say={say} />
    </div>
  );
}

export const NewThread = () =>
  useCan('operator') ? (
    <DraftScope name="composer">
      <Opening />
    </DraftScope>
  ) : (
    <Empty icon={MessageSquare} title="Viewers cannot start work">
      Follow what others asked under Runs, or ask an administrator to make you an operator.
    </Empty>
  );
