import { MessageSquare, Plus } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { api } from '../api/gateway';
import { useAll, usePages } from '../api/queries';
import { useCan } from '../api/resources';
import { Delete } from '../ui/actions';
import { Empty, Page } from '../ui/page';
import { ConversationList } from './conversation-list';
import { NewThread } from './new-thread';
import { Thread } from './thread';

export function ChatPage({ id }: { id?: string }) {
  const [, navigate] = useLocation();
  const operator = useCan('operator');
  const conversations = usePages('GET /v1/conversations', 'conversations');
  const chosen = useAll(
    'GET /v1/conversations',
    'conversations',
    { id: id || null },
    {
      enabled: Boolean(id),
    },
  );
  const current = [...(conversations.data ?? []), ...(chosen.data ?? [])].find((each) => each.id === id);
  return (
    <Page
      fill
      title={current ? `Chat with ${current.team ?? current.agent}` : 'Chat'}
      actions={
        id && (
          <>
            {current && operator && (
              <Delete
                what="conversation"
                remove={() => api.call('DELETE /v1/conversations/:id', { id: current.id })}
                then={() => navigate('/chat')}
              >
                Its runs, files, history and memory go with it. This cannot be undone.
              </Delete>
            )}
            <Link className="button" href="/chat">
              <Plus /> New chat
            </Link>
          </>
        )
      }
    >
      <div className={id ? 'chat in-thread' : 'chat'}>
        <ConversationList currentId={id} />
        {current ? (
          <Thread key={id} conversation={current} />
        ) : !id ? (
          <NewThread />
        ) : (
          chosen.data && <Empty icon={MessageSquare} title="This conversation is gone" />
        )}
      </div>
    </Page>
  );
}
