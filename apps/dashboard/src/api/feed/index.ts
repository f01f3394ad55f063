import { connection } from '../connection';
import { reload } from '../queries';
import type { FeedEvent, FromHub } from './hub';
import { HubLink } from './link';
import { reloadAfter } from './outdated';

export type { FeedEvent };

const listeners = new Set<(event: FeedEvent) => void>();
let link: HubLink | undefined;

/** After a `ready`, anything before it may have been missed. */
export function onFeedEvent(listener: (event: FeedEvent) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Of all the windows that claim an id, one is granted it. */
export const claim = async (ids: string[]): Promise<string[]> => (await link?.claim(ids)) ?? [];

function take(message: FromHub): void {
  if (message.type === 'broken') {
    connection.set('broken');
    // The window's own request then hears why, and signs it out.
    if (message.refused) void reload('/v1/me');
  }
  if (message.type !== 'events') return;
  connection.set('live');
  for (const event of message.events) listeners.forEach((listener) => listener(event));
  reloadAfter(message.events);
}

/** Follows every run that the holder of this token may see. Returns what stops it. */
export function openFeed(token: string): () => void {
  const closed = new AbortController();
  connection.set('connecting');
  link = new HubLink(token, take, closed.signal);
  return () => closed.abort();
}
