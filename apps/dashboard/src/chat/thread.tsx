import { hasEnded, type ConversationView } from '@convoke/contracts';
import { useEffect, useRef } from 'react';
import { useLocation } from 'wouter';
import { api } from '../api/gateway';
import { reload, useAll } from '../api/queries';
import { useCan, useMe } from '../api/resources';
import { useApprovalsOf } from '../runs/waiting-status';
import { DraftScope } from '../ui/draft';
import { Loaded } from '../ui/loaded';
import { path } from '../ui/path';
import { useAddressees, valueOf } from './addressees';
import { Composer, type Message } from './composer';
import { startRun } from './start-run';
import { Turn } from './turn';

const RECENT_TURNS = 10;
const NEAR_END_PX = 80;

export function Thread({ conversation }: { conversation: ConversationView }) {
  const { id, name, team, agent } = conversation;
  const [, navigate] = useLocation();
  const runs = useAll('GET /v1/conversations/:id/runs', 'runs', { id });
  const options = useAddressees();
  const operator = useCan('operator');
  const scroller = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useEffect(() => {
    const element = scroller.current as HTMLDivElement;
    const observer = new ResizeObserver(
      () => atEnd.current && element.scrollTo({ top: element.scrollHeight }),
    );
    observer.observe(element.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);

  const live = runs.data?.find(({ status }) => !hasEnded(status));
  const isAsked = useApprovalsOf(live?.id ?? '').some(({ kind }) => kind === 'question');
  const isMine = useMe()?.name === conversation.requested_by;
  const standalone = options?.some(([value]) => value === valueOf({ agent }));
  const to = team ? { team } : standalone ? { agent } : {};

  async function say({ text, files, repository, headersFor }: Message): Promise<void> {
    // A conversation's name is its owner's alone, so anyone else's request would begin another.
    if (live && !isMine && files.length === 0 && !repository) {
      const body = { text };
      await api.call('POST /v1/runs/:run/messages', { run: live.id, body }, { headers: headersFor(body) });
    } else {
      const request = { ...to, conversation: name, task: text, repository };
      const run = await startRun(request, files, headersFor(request, files));
      if (run.conversation_id !== id) navigate(path`/chat/${run.conversation_id}`);
    }
    atEnd.current = true;
    void reload('/v1/conversations');
  }

  return (
    <div className="thread">
      <div
        ref={scroller}
        className="turns"
        role="log"
        aria-label="Messages"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX)
        }
      >
        <div>
          <Loaded query={runs}>
            {(all) =>
              all
                .toSorted((a, b) => a.created_at.localeCompare(b.created_at))
                .map((run, index) => (
                  <Turn key={run.id} listed={run} recent={index >= all.length - RECENT_TURNS} />
                ))
            }
          </Loaded>
        </div>
      </div>
      {operator && options && (
        <DraftScope name="composer">
          <Composer
            placeholder={live ? 'Steer the work under way' : `Message ${team ?? agent}`}
            to={to}
            isFollowUp
            say={say}
            note={
              live
                ? isAsked &&
                  'A message here steers the work, and the question stays open. Its card has Answer.'
                : !isMine &&
                  `This conversation is ${conversation.requested_by}'s. A message from you begins one of your own.`
            }
          />
        </DraftScope>
      )}
    </div>
  );
}
