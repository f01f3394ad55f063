import { MessageSquare, Pencil, Plus } from 'lucide-react';
import { lazy, Suspense } from 'react';
import { Link, useLocation } from 'wouter';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useCan, useMe } from '../api/resources';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Empty, Page } from '../ui/page';
import { ConversationList, useConversations } from './conversation-list';
import { NewThread } from './new-thread';
import { Thread } from './thread';

const RenameForm = lazy(async () => ({ default: (await import('./rename-form')).RenameForm }));

export function ChatPage({ id }: { id?: string }) {
  const [, navigate] = useLocation();
  const operator = useCan('operator');
  const { filters, found } = useConversations();
  const chosen = useAll(
    'GET /v1/conversations',
    'conversations',
    { id: id || null, all: true },
    {
      enabled: Boolean(id),
    },
  );
  const current = [...(chosen.data ?? []), ...(found.data ?? [])].find((each) => each.id === id);
  const isMine = useMe()?.name === current?.requested_by;
  const admin = useCan('admin');
  return (
    <Page
      fill
      title={current?.title ?? 'Chat'}
      about={current && `Chat with ${current.team ?? current.agent}`}
      actions={
        id && (
          <>
            {current && operator && isMine && (
              <Opener title="Rename conversation" label={<Pencil />} className="icon">
                {(close) => (
                  <Suspense>
                    <RenameForm conversation={current} close={close} />
                  </Suspense>
                )}
              </Opener>
            )}
            {current && operator && (isMine || admin) && (
              <Delete
                what="conversation"
                remove={() => api.call('DELETE /v1/conversations/:id', { id: current.id })}
                then={() => navigate(`/chat${filters.suffix}`)}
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
