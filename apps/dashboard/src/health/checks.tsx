import type { HealthCheck, HealthState } from '@convoke/contracts';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { useCan } from '../api/resources';
import { forScreen } from '../runs/screen-wording';
import { Action } from '../ui/actions';
import { duration, when, words } from '../ui/format';
import { path } from '../ui/path';
import { Table } from '../ui/table';
import type { Health } from './use-health';

const LOOKS: Record<HealthState, [tone: string, label: string]> = {
  ok: ['good', 'OK'],
  unknown: ['plain', 'Unknown'],
  stopped: ['warn', 'Stopped'],
  warning: ['warn', 'Warning'],
  failing: ['bad', 'Failing'],
};

/** Outside its section, a name alone may not say what it is. */
export const labelOf = ({ kind, name }: HealthCheck): string =>
  ['service', 'provider', 'channel', 'schedule'].includes(kind) ? `${words(kind)} ${name}` : name;

const ago = (ms: number) => `${ms < 60_000 ? `${Math.max(0, Math.floor(ms / 1000))} s` : duration(ms)} ago`;

interface Props extends Pick<Health, 'nowMs' | 'isCurrent' | 'fault'> {
  title: string;
  checks: HealthCheck[];
}

export function Checks({ title, checks, nowMs, isCurrent, fault }: Props) {
  // The gateway's refusal is itself a finding on Redis.
  const isAway = (kind: string) => kind === 'redis' && fault?.startsWith('Redis');
  const admin = useCan('admin');
  if (checks.length === 0) return null;
  return (
    <section className="health-checks" aria-label={title}>
      <h2>{title}</h2>
      <Table
        rows={checks}
        keyOf={labelOf}
        columns={{
          Name: ({ name }) => <strong>{name}</strong>,
          Status: ({ kind, state }) => {
            const [tone, label] = LOOKS[isAway(kind) ? 'failing' : isCurrent ? state : 'unknown'];
            return <span className={`status ${tone}`}>{label}</span>;
          },
          Finding: ({ kind, state, detail, run_id }) => (
            <span className="muted">
              {!isCurrent && 'Last known: '}
              {forScreen(detail)} {run_id && <Link href={path`/runs/${run_id}`}>Open the run</Link>}
              {admin && kind === 'provider' && state === 'failing' && (
                <Link href="/providers">Open Providers</Link>
              )}
            </span>
          ),
          Checked: ({ checked_at: at }) =>
            at ? (
              <time dateTime={at} title={when(at)}>
                {ago(nowMs - Date.parse(at))}
              </time>
            ) : (
              'Not yet'
            ),
          Actions: ({ id }) =>
            admin && id && <Action act={() => api.call('DELETE /v1/health/:id', { id })}>Dismiss</Action>,
        }}
      />
    </section>
  );
}
