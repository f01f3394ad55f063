import { hasEnded, type RunEvent, type RunView } from '@convoke/contracts';
import { Link } from 'wouter';
import { useOne } from '../api/queries';
import { ApprovalsOfRun } from '../approvals/approval-card';
import { Controls } from '../runs/controls';
import { NextStep } from '../runs/next-step';
import { useRunLog } from '../runs/use-run-log';
import { count, tokensOf } from '../ui/format';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Markdown } from '../ui/text';
import { useDraft } from './use-draft';

const TASKS_SHOWN = 6;

const Reply = ({ from, text }: { from: string; text: string }) => (
  <div className="reply">
    <p className="eyebrow">{from}</p>
    <Markdown text={text} />
  </div>
);

function Aside({ event: { type, data } }: { event: RunEvent }) {
  if (type === 'run.steered') return <p className="bubble">{data.text}</p>;
  if (type === 'agent.said') return <Reply from={data.agent} text={data.text} />;
  return type === 'run.notice' && <p className="notice">{data.text}</p>;
}

/** One request and what came of it. Only a `recent` one loads what was said on the way. */
export function Turn({ listed, recent }: { listed: RunView; recent: boolean }) {
  const fresh = useOne('GET /v1/runs/:run', { run: listed.id }, { enabled: !hasEnded(listed.status) }).data;
  const run = hasEnded(listed.status) ? listed : (fresh ?? listed);
  const events = useRunLog(run.id, recent);
  const draft = useDraft(run.id, events);
  const live = !hasEnded(run.status);
  const text = run.answer ?? (live ? draft : '');
  return (
    <>
      <p className="bubble">{run.task}</p>
      {events
        .filter(({ type }) => type === 'run.steered' || type === 'agent.said' || type === 'run.notice')
        .map((event) => (
          <Aside key={event.id} event={event} />
        ))}
      {run.tasks.length > 0 && (
        <ul className="errands" aria-label="Delegated tasks">
          {run.tasks.slice(-TASKS_SHOWN).map(({ id, assigned_to, title, status }) => (
            <li key={id}>
              <strong>{assigned_to}</strong>
              <span className="clip grow muted">{title}</span>
              <Status of={status} />
            </li>
          ))}
        </ul>
      )}
      {text && <Reply from={run.agent} text={text} />}
      <NextStep run={run} />
      {live && <ApprovalsOfRun run={run.id} />}
      <div className="row turn-foot">
        {run.status !== 'completed' && <Status of={run.status} />}
        {run.scripted && <Status of="scripted" label="Scripted model" />}
        <small className="grow">
          <Link href={path`/runs/${run.id}`}>Open the run</Link> · {count(tokensOf(run.usage))} tokens
        </small>
        <Controls run={run} steers={false} />
      </div>
    </>
  );
}
