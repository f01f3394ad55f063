import type { RunEvent } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { followRunLog } from '../api/feed/run-log';

/** Events that come within this time are drawn together. */
const GATHER_MS = 16;
/** Drawing each page of a long log would only hold up the next. */
const BACKLOG_MS = 1000;

/** A run's events, from its first, as they come. */
export function useRunLog(run: string, wanted = true): RunEvent[] {
  const [events, setEvents] = useState<RunEvent[]>([]);
  useEffect(() => {
    if (!wanted) return;
    let due: { timer: number; ms: number } | undefined;
    const stop = followRunLog(run, (log, isWhole) => {
      const ms = isWhole ? GATHER_MS : BACKLOG_MS;
      if (due && due.ms <= ms) return;
      clearTimeout(due?.timer);
      const draw = () => {
        due = undefined;
        setEvents([...log]);
      };
      due = { timer: setTimeout(draw, ms), ms };
    });
    return () => {
      stop();
      clearTimeout(due?.timer);
    };
  }, [run, wanted]);
  return events;
}
