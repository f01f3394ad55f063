import { costAfterTokens, hasEnded, KEEPS_TRYING, type RunEvent, type RunView } from '@convoke/contracts';
import { useState } from 'react';
import { Link } from 'wouter';
import { useOne } from '../api/queries';
import { ApprovalsOfRun } from '../approvals/approval-card';
import { Activity } from '../runs/activity';
import { Controls } from '../runs/controls';
import { Costs } from '../runs/costs';
import { NextStep } from '../runs/next-step';
import { forScreen } from '../runs/screen-wording';
import { useRunLog } from '../runs/use-run-log';
import { RunStatus, TaskStatus } from '../runs/waiting-status';
import { count, tokensOf } from '../ui/format';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Markdown } from '../ui/text';
import { Results } from './results';
import { useStreamedReply } from './use-streamed-reply';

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
  // A trouble is shown with its remedy for as long as it lasts.
  if (type !== 'run.notice' || data.text.endsWith(KEEPS_TRYING)) return null;
  return <p className="notice">{forScreen(data.text)}</p>;
}

/** One request and what came of it. Only a `recent` one loads what was said on the way. */
export function Turn({ listed, recent }: { listed: RunView; recent: boolean }) {
  const fresh = useOne('GET /v1/runs/:run', { run: listed.id }, { enabled: !hasEnded(listed.status) }).data;
  const run = hasEnded(listed.status) ? listed : (fresh ?? listed);
  const [showsCosts, showCosts] = useState(false);
  const events = useRunLog(run.id, recent || showsCosts);
  const streamed = useStreamedReply(run.id, events);
  const live = !hasEnded(run.status);
  const text = run.answer ?? (live ? streamed : '');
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
              <TaskStatus run={run} task={{ id, status }} />
            </li>
          ))}
        </ul>
      )}
      {text && <Reply from={run.agent} text={text} />}
      {live ? <Activity run={run} events={events} atWork /> : <Results run={run} recent={recent} />}
      <NextStep run={run} />
      {live && <ApprovalsOfRun run={run.id} />}
      <div className="row turn-foot">
        {run.status !== 'completed' && <RunStatus run={run} />}
        {run.scripted && <Status of="scripted" label="Scripted model" />}
        <small className="grow">
          <Link href={path`/runs/${run.id}`}>Open the run</Link> ·{' '}
          <button className="bare spent" aria-expanded={showsCosts} onClick={() => showCosts(!showsCosts)}>
            {count(tokensOf(run.usage))} tokens{costAfterTokens(run.usage)}
          </button>
        </small>
        <Controls run={run} />
      </div>
      {showsCosts && (
        <div className="costs">
          <Costs events={events} />
        </div>
      )}
    </>
  );
}
