import type { RunEvent } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { path } from '../api/client';
import { follow } from '../api/stream';

/** Events that come within this time are drawn together. */
const GATHER_MS = 30;
/** This many at once are a page of a long log, and drawing it would only hold up the next page. */
const BACKLOG = 250;
const NEXT_PAGE_MS = 120;

/** A run's events, from its first, as they come. */
export function useRunLog(run: string, wanted = true): RunEvent[] {
  const [events, setEvents] = useState<RunEvent[]>([]);
  useEffect(() => {
    if (!wanted) return;
    const closed = new AbortController();
    const log: RunEvent[] = [];
    let runEnded = false;
    let due: number | undefined;
    let undrawn = 0;
    const draw = () => {
      due = undefined;
      undrawn = 0;
      setEvents([...log]);
    };
    void follow(path`/v1/runs/${run}/events`, closed.signal, {
      message(_name, data) {
        const event = JSON.parse(data) as RunEvent;
        log.push(event);
        runEnded = event.type === 'run.ended' || (runEnded && event.type !== 'run.retried');
        if (++undrawn % BACKLOG === 0) {
          clearTimeout(due);
          due = setTimeout(draw, NEXT_PAGE_MS);
        }
        due ??= setTimeout(draw, GATHER_MS);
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
