import { Link } from 'wouter';
import { usePages } from '../api/queries';
import { firstLine, when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { path } from '../ui/path';

export function ConversationList({ currentId }: { currentId?: string }) {
  const conversations = usePages('GET /v1/conversations', 'conversations');
  return (
    <nav className="conversations" aria-label="Conversations">
      <Loaded query={conversations} empty={<small>Your conversations will be listed here.</small>}>
        {(all) =>
          all.map((each) => (
            <Link
              key={each.id}
              className="entry"
              href={path`/chat/${each.id}`}
              aria-current={each.id === currentId}
            >
              <strong className="clip">{firstLine(each.latest_task)}</strong>
              <small className="clip">
                {each.team ?? each.agent} · {when(each.updated_at)}
              </small>
            </Link>
          ))
        }
      </Loaded>
    </nav>
  );
}
