import { hasEnded, type ConversationView, type RunView } from '@convoke/contracts';
import { MessageSquare } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { api } from '../api/gateway';
import { reload, useAll } from '../api/queries';
import { useCan, useSystem } from '../api/resources';
import { Select } from '../ui/form';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { path } from '../ui/path';
import { addresseeOf, useAddressees, valueOf, type Addressee } from './addressees';
import { Composer } from './composer';
import { Turn } from './turn';

const RECENT_TURNS = 10;
const NEAR_END_PX = 80;

/** Starts a run, or steers the one that is live in the conversation. */
function ask(to: Addressee, conversation: string, task: string, files: File[]): Promise<RunView> {
  const request = { ...to, conversation, task };
  if (files.length === 0) return api.call('POST /v1/runs', { body: request });
  const form = new FormData();
  // A blob, since a browser rewrites the line breaks of a text field.
  form.append('request', new Blob([JSON.stringify(request)]));
  files.forEach((file, index) => form.append(`file-${index}`, file, file.name));
  return api.call('POST /v1/runs', { body: form });
}

export function NewThread() {
  const [, navigate] = useLocation();
  const options = useAddressees();
  const [chosen, choose] = useState<string>();
  const [name] = useState(() => `web-${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`);
  const to = chosen ?? options?.[0]?.[0] ?? '';
  const [admin, operator] = [useCan('admin'), useCan('operator')];
  const noModel = useSystem().data?.model === null;

  async function say(text: string, files: File[]): Promise<void> {
    const run = await ask(addresseeOf(to), name, text, files);
    const { items } = await api.page('GET /v1/conversations', 'conversations', {});
    await reload('/v1/conversations');
    const id = items.find(({ latest_run }) => latest_run === run.id)?.id;
    navigate(id ? path`/chat/${id}` : path`/runs/${run.id}`);
  }

  if (!operator)
    return (
      <Empty icon={MessageSquare} title="Viewers cannot start work">
        Follow what others asked under Runs, or ask an administrator to make you an operator.
      </Empty>
    );
  return (
    <div className="thread">
      <div className="opening">
        <Empty icon={MessageSquare} title="What should be done?">
          The Manager answers, or hands the work to the right agent or team. You can also ask one yourself.
        </Empty>
        <Select
          label="Talk to"
          options={options ?? []}
          value={to}
          onChange={({ target }) => choose(target.value)}
        />
        {noModel && (
          <p className="notice warn">
            No default model is connected.{' '}
            {admin ? <Link href="/welcome">Connect one</Link> : 'An administrator can connect one'}.
          </p>
        )}
      </div>
      <Composer placeholder="Describe the task" say={say} />
    </div>
  );
}

export function Thread({ conversation: { id, name, team, agent } }: { conversation: ConversationView }) {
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

  async function say(text: string, files: File[]): Promise<void> {
    const standalone = options?.some(([value]) => value === valueOf({ agent }));
    await ask(team ? { team } : standalone ? { agent } : {}, name, text, files);
    atEnd.current = true;
    await reload('/v1/conversations');
  }

  const live = runs.data?.some(({ status }) => !hasEnded(status));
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
        <Composer placeholder={live ? 'Steer the work under way' : `Message ${team ?? agent}`} say={say} />
      )}
    </div>
  );
}
