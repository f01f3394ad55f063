import type { ScheduleView } from '@convoke/contracts';
import { Link } from 'wouter';
import { when } from '../ui/format';
import { path } from '../ui/path';
import { Status } from '../ui/status';

/** What came of a schedule's last time. That a run began is no success yet, so it is not green. */
export function LastRun({ last }: Pick<ScheduleView, 'last'>) {
  if (!last) return 'Never';
  const { run_status, outcome, run_id, due_at, reason } = last;
  return (
    <>
      {run_status === 'waiting' ? (
        <Status of="blocked" label="Waiting" />
      ) : (
        <Status of={run_status ?? outcome} />
      )}
      <small>{run_id ? <Link href={path`/runs/${run_id}`}>{when(due_at)}</Link> : when(due_at)}</small>
      {reason && <small className="clamp">{reason}</small>}
    </>
  );
}
