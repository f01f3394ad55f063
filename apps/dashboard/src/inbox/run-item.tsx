import type { RunView } from '@convoke/contracts';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { NextStep } from '../runs/next-step';
import { Action } from '../ui/actions';
import { DraftScope } from '../ui/draft';
import { firstLine, when } from '../ui/format';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Steady } from '../ui/steady';

/** A run that waits or has failed, with what to do about it. */
export const RunItem = ({ run }: { run: RunView }) => (
  <article className="card inbox-run" aria-label={firstLine(run.task)}>
    <Steady className="card-head">
      <div className="grow">
        <h3 className="clip">
          <Link href={path`/runs/${run.id}`}>{firstLine(run.task)}</Link>
        </h3>
        <small>
          {run.team ?? run.agent} · asked by {run.requested_by} ·{' '}
          {run.ended_at ? `ended ${when(run.ended_at)}` : `started ${when(run.created_at)}`}
        </small>
      </div>
      <div className="row">
        {run.status === 'running' ? <Status of="paused" label="Waiting" /> : <Status of={run.status} />}
        {run.ended_at && (
          <Action act={() => api.call('POST /v1/inbox/:run/dismiss', { run: run.id })}>Dismiss</Action>
        )}
      </div>
    </Steady>
    <DraftScope name={run.id}>
      <Steady className="stack">
        <NextStep run={run} />
      </Steady>
    </DraftScope>
  </article>
);
