import { isTrouble, type RunView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { Action } from '../ui/actions';

const MAX_SHOWN = 5;

/** The trouble that a run waits for, if there is any. */
export function Troubles({ run }: { run: RunView }) {
  const mayResume = useCan('operator');
  const all = [...new Set(run.waiting_on.filter(isTrouble).map(({ description }) => description))];
  if (all.length === 0) return null;
  return (
    <div className="notice warn" role="status">
      {all.slice(0, MAX_SHOWN).map((description) => (
        <p key={description}>{description}</p>
      ))}
      <p>
        {all.length > MAX_SHOWN && `${all.length - MAX_SHOWN} more wait. `}
        The run keeps trying, and goes on by itself.
      </p>
      {mayResume && (
        <Action act={() => api.call('POST /v1/runs/:run/resume', { run: run.id, body: {} })}>Try now</Action>
      )}
    </div>
  );
}
