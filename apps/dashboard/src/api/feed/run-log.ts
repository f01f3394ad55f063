import type { RunEvent } from '@convoke/contracts';
import { ApiError } from '@convoke/sdk';
import { api } from '../gateway';
import { onFeedEvent } from './index';

const PAGE = 2000;
const RETRY_MS = 2000;

const isRefusal = (error: unknown) => error instanceof ApiError && [401, 403, 404].includes(error.status);

/**
 * Joins a run's log so far to what the feed tells of it. The last page is asked for after the feed's latest `ready`,
 * so together they leave no gap, and an event that is in both is taken once. Returns what stops it.
 */
export function followRunLog(run: string, grown: (log: RunEvent[], isWhole: boolean) => void): () => void {
  const closed = new AbortController();
  const { signal } = closed;
  const log: RunEvent[] = [];
  const ids = new Set<string>();
  let toldWhole = 0;
  let cursor: string | null = null;
  let state: 'reading' | 'following' | 'refused' = 'following';
  /** What the feed has told since the latest page was asked for. Null if it may have missed something. */
  let meanwhile: RunEvent[] | null = null;

  function add(events: RunEvent[], isWhole: boolean): void {
    for (const event of events) if (!ids.has(event.id) && ids.add(event.id)) log.push(event);
    if (log.length > toldWhole) grown(log, isWhole);
    if (isWhole) toldWhole = log.length;
  }

  async function read(): Promise<void> {
    state = 'reading';
    while (state === 'reading' && !signal.aborted) {
      meanwhile = [];
      try {
        const args = { run, limit: PAGE };
        const { items, next } = await api.page('GET /v1/runs/:run/log', 'events', args, { cursor, signal });
        if (signal.aborted) return;
        cursor = next ?? cursor;
        add(next ? items : [...items, ...(meanwhile ?? [])], !next);
        if (!next && meanwhile) state = 'following';
      } catch (error) {
        if (isRefusal(error)) state = 'refused';
        else await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  const stop = onFeedEvent((event) => {
    // A change of its team's visibility can open the run to this reader.
    if (event.type === 'ready' || (event.type === 'changed' && state === 'refused')) {
      meanwhile = null;
      if (state !== 'reading') void read();
    }
    if (!('id' in event) || event.run !== run) return;
    if (state === 'following') add([event], true);
    else meanwhile?.push(event);
  });
  void read();
  return () => {
    stop();
    closed.abort();
  };
}
