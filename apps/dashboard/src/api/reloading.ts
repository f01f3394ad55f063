import type { Query } from '@tanstack/react-query';

const GAP_MS = 300;

/** For each query that is being loaded again: its next load, if that has not begun. */
const next = new WeakMap<Query, Promise<void>>();
const rested = new WeakMap<Query, Promise<unknown>>();

const ignore = () => {};

/** A hidden window catches up when it is shown, but for what its title and notifications need. */
const isWanted = (query: Query) => query.isActive() && (!document.hidden || query.meta?.whileHidden === true);

/**
 * Resolves after a load that began after this call. Each query has one load at a time, with a rest between them, so
 * that a busy run neither floods the gateway nor starves its own page, and a slow query holds up no other.
 */
export function reloadQuery(query: Query): Promise<void> {
  if (!isWanted(query) && query.state.fetchStatus === 'idle') return Promise.resolve(query.invalidate());
  const load = async () => {
    await rested.get(query);
    // A load that is under way may have been answered before the change.
    if (query.state.fetchStatus !== 'idle') await query.promise?.catch(ignore);
    next.delete(query);
    query.invalidate();
    if (!isWanted(query)) return;
    rested.set(query, new Promise((resolve) => setTimeout(resolve, GAP_MS)));
    await query.fetch().catch(ignore);
  };
  if (!next.has(query)) next.set(query, load());
  return next.get(query) as Promise<void>;
}
