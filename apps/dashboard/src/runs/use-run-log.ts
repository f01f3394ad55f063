import type { RunEvent } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { path } from '../api/client';
import { follow } from '../api/stream';

/** A long log arrives in many pieces, and is drawn once for all that come within this time. */
const GATHER_MS = 30;

/** A run's events, from its first, as they come. */
export function useRunLog(run: string, wanted = true): RunEvent[] {
  const [events, setEvents] = useState<RunEvent[]>([]);
  useEffect(() => {
    if (!wanted) return;
    const closed = new AbortController();
    const log: RunEvent[] = [];
    let runEnded = false;
    let due: number | undefined;
    void follow(path`/v1/runs/${run}/events`, closed.signal, {
      message(_name, data) {
        const event = JSON.parse(data) as RunEvent;
        log.push(event);
        runEnded ||= event.type === 'run.ended';
        due ??= setTimeout(() => {
          due = undefined;
          setEvents([...log]);
        }, GATHER_MS);
      },
      broken: (ended) => !(ended && runEnded),
    });
    return () => {
      closed.abort();
      clearTimeout(due);
    };
  }, [run, wanted]);
  return events;
}
