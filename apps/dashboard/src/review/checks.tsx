import { hasEnded, type RunEvent, type RunView } from '@convoke/contracts';
import { useMemo, useState } from 'react';
import { plural, when } from '../ui/format';
import { visible } from '../ui/invisible';
import { Status } from '../ui/status';
import { terminalText } from '../ui/terminal-text';
import { Exact } from '../ui/text';
import { checksIn, type CheckAttempt, type CheckedWork } from './check-log';

const SHOWN_AT_FIRST = 5;

const Output = ({ of: { output, status } }: { of: CheckAttempt }) =>
  output.trim() ? (
    <Exact text={terminalText(output)} />
  ) : (
    <p className="muted">{status === 'running' ? 'Its output comes when it ends.' : 'It printed nothing.'}</p>
  );

function Check({ work: { agent, attempts }, subject }: { work: CheckedWork; subject: string }) {
  const [latest, ...earlier] = attempts;
  return (
    <details open={latest.status === 'failed'}>
      <summary>
        <Status of={latest.status} />
        <strong>{subject}</strong>
        {latest.commands.map((command) => (
          <code key={command}>{visible(command)}</code>
        ))}
        <small>
          {agent}
          {earlier.length > 0 && ` · ${plural(attempts.length, 'attempt')}`}
        </small>
      </summary>
      <div className="stack">
        <Output of={latest} />
        {earlier.map((attempt, index) => (
          <div key={attempt.id} className="stack">
            <small className="row">
              <Status of={attempt.status} /> Attempt {earlier.length - index}, {when(attempt.at)}
            </small>
            <Output of={attempt} />
          </div>
        ))}
      </div>
    </details>
  );
}

const hasFailed = ({ attempts }: CheckedWork) => attempts[0].status === 'failed';

/** What the runtime itself ran on the work, whatever the agents say of it. */
export function Checks({ run, events }: { run: RunView; events: RunEvent[] }) {
  const works = useMemo(() => checksIn(events), [events]);
  const [showsAll, showAll] = useState(false);
  const shown = works.filter((work, index) => showsAll || index < SHOWN_AT_FIRST || hasFailed(work));
  const count = (status: CheckAttempt['status']) => {
    const { length } = works.filter(({ attempts }) => attempts[0].status === status);
    return length > 0 ? [`${length} ${status}`] : [];
  };
  const tally = (['failed', 'running', 'stopped', 'passed'] as const).flatMap(count).join(', ');
  const isLoaded = hasEnded(run.status) ? events.some(({ type }) => type === 'run.ended') : events.length > 0;
  const subjectOf = ({ task }: CheckedWork) =>
    task === null ? 'Final files' : (run.tasks.find(({ id }) => id === task)?.title ?? task);
  return (
    <section className="run-checks" aria-label="Checks">
      <div className="row">
        <h2>Checks</h2>
        <span className="muted grow">
          {tally || (isLoaded ? 'No check has run on this work.' : 'Loading…')}
        </span>
        {shown.length < works.length && (
          <button className="quiet" onClick={() => showAll(true)}>
            Show all {works.length}
          </button>
        )}
      </div>
      {shown.map((work) => (
        <Check key={work.task} work={work} subject={subjectOf(work)} />
      ))}
    </section>
  );
}
