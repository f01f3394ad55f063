import type { RunEvent } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { api } from '../api/gateway';
import { isRefused, whileVisible } from '../api/while-visible';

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
    const follow = async () => {
      for await (const event of api.follow(
        'GET /v1/runs/:run/events',
        { run },
        whileVisible(closed.signal),
      )) {
        if (event.type === 'disconnected' && (isRefused(event) || (runEnded && !event.error))) return;
        if (event.type === 'disconnected' || event.type === 'standing') continue;
        log.push(event);
        runEnded = event.type === 'run.ended' || (runEnded && event.type !== 'run.retried');
        if (++undrawn % BACKLOG === 0) {
          clearTimeout(due);
          due = setTimeout(draw, NEXT_PAGE_MS);
        }
        due ??= setTimeout(draw, GATHER_MS);
      }
    };
    void follow();
    return () => {
      closed.abort();
      clearTimeout(due);
    };
  }, [run, wanted]);
  return events;
}
