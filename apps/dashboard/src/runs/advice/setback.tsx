import { hasEnded, type Cause, type RunView, type TaskView } from '@convoke/contracts';
import { RotateCw } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import { api } from '../../api/gateway';
import { useCan } from '../../api/resources';
import { Action } from '../../ui/actions';
import { plural } from '../../ui/format';
import { path } from '../../ui/path';
import { forScreen } from '../screen-wording';
import { Advice } from './advice';
import { AgentLink, useAgent } from './agent-link';

const TASKS_SHOWN = 5;
const KEEPS = 'Retry keeps what was accepted, and does the rest.';

const fellShort = ({ status }: TaskView) => status === 'failed' || status === 'blocked';

/** The key names the end that was seen, so a late second click does not retry the retry's own failure. */
const retry = ({ id, ended_at }: RunView) =>
  api.call(
    'POST /v1/runs/:run/retry',
    { run: id },
    { headers: ended_at ? { 'Idempotency-Key': `after ${ended_at}` } : {} },
  );

function titleOf({ status, tasks }: RunView, { kind, agent }: Cause): string {
  if (kind === 'stopped_agent') return `${agent?.name} is inactive`;
  if (kind === 'cancelled') return 'The run was stopped';
  if (kind === 'rejected') return 'An approval was refused';
  if (kind === 'delivery') return 'Some of the work was not delivered';
  return status === 'failed'
    ? 'The run failed'
    : `${plural(tasks.filter(fellShort).length, 'task')} did not succeed`;
}

function adviceOn(
  { status, agent: top }: RunView,
  { kind, agent, team, superseded_by }: Cause,
  admin: boolean,
): string {
  if (superseded_by) return 'Its conversation has gone on since. Ask there for what is missing.';
  if (!hasEnded(status))
    return kind === 'stopped_agent'
      ? `Its task cannot begin, and ${top} may give that to someone else. A run keeps its agents as it began, so to use ${agent?.name}, have it made active, stop the run and retry it.`
      : `${top} decides what follows, and can be steered. Retry starts those tasks again.`;
  const then = (deed: string) =>
    `${admin ? deed.replace(/^./, (first) => first.toUpperCase()) : `Ask an administrator to ${deed}`}. ${KEEPS}`;
  switch (kind) {
    case 'model':
      return then(`check the model of ${agent?.name} and its provider`);
    case 'stopped_agent':
      return then(`make ${agent?.name} active`);
    case 'repository':
      if (team) return then(`mend the repository in the settings of team ${team}`);
      return `${admin ? 'Mend' : 'Ask an administrator to mend'} the repository and retry, or start a new run on another repository or ref.`;
    case 'rejected':
      return 'Such a run cannot be retried. Ask again in its conversation, and say what should be different.';
    case 'cancelled':
      return KEEPS;
    default:
      return `Mend the cause if it lasts. ${KEEPS}`;
  }
}

function Remedy({ run, cause: { kind, agent: named, team } }: { run: RunView; cause: Cause }) {
  const agent = useAgent(named);
  if (kind === 'stopped_agent' && agent?.status === 'inactive' && hasEnded(run.status)) {
    const activate = () => api.call('PUT /v1/agents/:agent', { agent: agent.id, body: { status: 'active' } });
    return <Action act={() => activate().then(() => retry(run))}>Activate {named?.name} and retry</Action>;
  }
  return (
    <>
      {named && <AgentLink {...named} />}
      {team && (
        <Link className="button" href={path`/teams/${team}/settings`}>
          Open the team's settings
        </Link>
      )}
      {kind === 'model' && (
        <Link className="button" href="/providers">
          Open Providers
        </Link>
      )}
    </>
  );
}

/** A run that has failed or was stopped, or tasks that came to nothing. */
export function Setback({ run, cause }: { run: RunView; cause: Cause }) {
  const [operator, admin] = [useCan('operator'), useCan('admin')];
  const { kind, superseded_by } = cause;
  const ended = hasEnded(run.status);
  const tasks = run.status === 'completed_with_failures' || !ended ? run.tasks.filter(fellShort) : [];
  const canRetry = !superseded_by && kind !== 'rejected' && (ended || kind === 'tasks');
  // The reason names the same tasks, unless more has gone wrong.
  const isInTasks = tasks.length > 0 && run.reason?.endsWith(tasks.at(-1)?.reason ?? '');
  return (
    <Advice
      tone={
        run.status === 'failed' && !superseded_by
          ? 'bad'
          : superseded_by || kind === 'cancelled'
            ? 'plain'
            : 'warn'
      }
      title={titleOf(run, cause)}
      cause={ended && !isInTasks ? run.reason : null}
      actions={
        <>
          {operator && canRetry && (
            <Action className="primary" act={() => retry(run)}>
              <RotateCw /> Retry
            </Action>
          )}
          {admin && !superseded_by && <Remedy run={run} cause={cause} />}
          {(superseded_by ?? kind === 'rejected') && <ConversationLink run={run} />}
        </>
      }
    >
      {tasks.length > 0 && (
        <ul className="cause">
          {tasks.slice(0, TASKS_SHOWN).map(({ id, title, assigned_to, reason }) => (
            <li key={id}>
              <strong>{title}</strong> ({assigned_to ?? 'unassigned'}):{' '}
              {forScreen(reason ?? 'No reason was given.')}
            </li>
          ))}
          {tasks.length > TASKS_SHOWN && <li>{tasks.length - TASKS_SHOWN} more</li>}
        </ul>
      )}
      <p>
        {adviceOn(run, cause, admin)}
        {canRetry && !operator && ' An operator can retry it.'}
      </p>
    </Advice>
  );
}

function ConversationLink({ run }: { run: RunView }) {
  const href = path`/chat/${run.conversation_id}`;
  return (
    useLocation()[0] !== href && (
      <Link className="button" href={href}>
        Open the conversation
      </Link>
    )
  );
}
