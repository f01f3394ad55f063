import { MANAGER_TEAM, needsAttention, type HealthCheck } from '@convoke/contracts';
import { Link } from 'wouter';
import { useOne } from '../api/queries';
import { when } from '../ui/format';
import { Status } from '../ui/status';
import type { ProviderRow } from './provider-row';

const POLL_MS = 10_000;

/** For a row, the teams' last calls to its provider that failed. */
export function useFailedCalls(rows: ProviderRow[] = []): (row: ProviderRow) => HealthCheck[] {
  const { checks = [] } = useOne('GET /v1/health', {}, { refetchInterval: POLL_MS }).data ?? {};
  /** A team that has no provider of that name is lent the Manager's, or else another team's. */
  function calledIn({ called }: HealthCheck): ProviderRow | undefined {
    const named = rows.filter(({ name }) => name === called?.provider);
    const ofTeam = (wanted?: string) => named.find(({ team }) => team === wanted);
    return ofTeam(called?.team) ?? ofTeam(MANAGER_TEAM) ?? named[0];
  }
  return (row) => checks.filter((check) => needsAttention(check) && calledIn(check) === row);
}

/** The latest of them. */
export function FailedCall({ among }: { among: HealthCheck[] }) {
  const [latest] = among.toSorted((a, b) => String(b.checked_at).localeCompare(String(a.checked_at)));
  if (!latest) return null;
  return (
    <>
      <Status of="failing" label="Last call failed" />
      <small>
        {latest.checked_at && `${when(latest.checked_at)}: `}
        {latest.detail} <Link href="/health">See Health</Link>
      </small>
    </>
  );
}
