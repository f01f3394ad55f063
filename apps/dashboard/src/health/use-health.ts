import type { HealthReport } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { api } from '../api/gateway';

export const POLL_MS = 2000;
const ANSWER_MS = 6000;
/** A report that is older is no longer taken for the present. */
const STALE_MS = 7000;
const SILENCE = 'The gateway has not answered. It may be down, or your network may be.';

export interface Health {
  report?: HealthReport;
  /** The time on the report's clock, which the browser's need not match. */
  nowMs: number;
  isCurrent: boolean;
  /** Why there is no newer report. */
  fault?: string;
}

async function ask(): Promise<HealthReport> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  return api.call('GET /v1/health', {}, { signal }).catch((error: unknown) => {
    throw signal.aborted ? new Error(SILENCE) : error;
  });
}

export function useHealth(): Health {
  const [, tick] = useState(0);
  useEffect(() => {
    const ticking = setInterval(() => tick((ticks) => ticks + 1), 1000);
    return () => clearInterval(ticking);
  }, []);
  const { data, error, dataUpdatedAt } = useQuery({
    queryKey: ['/v1/health'],
    queryFn: ask,
    refetchInterval: POLL_MS,
    retry: false,
    gcTime: 0,
  });
  // With no report at all, each new try clears the error, which would make the page flicker.
  const [lastFault, setLastFault] = useState<string>();
  if (error && error.message !== lastFault) setLastFault(error.message);
  const ageMs = Date.now() - dataUpdatedAt;
  return {
    report: data,
    nowMs: data ? Date.parse(data.checked_at) + ageMs : Date.now(),
    isCurrent: !error && ageMs < STALE_MS,
    fault: data ? error?.message : lastFault,
  };
}
