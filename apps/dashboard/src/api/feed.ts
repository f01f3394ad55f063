import type { Streams } from '@convoke/sdk';
import { api } from './gateway';
import { reload } from './queries';
import { store } from './store';
import { isRefused, whileVisible } from './while-visible';

const RELOAD_GAP_MS = 300;

export type FeedEvent = Streams['GET /v1/events'];

export const connection = store<'connecting' | 'live' | 'broken'>('connecting');
const listeners = new Set<(event: FeedEvent) => void>();

export function onFeedEvent(listener: (event: FeedEvent) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The beginnings of the URLs whose answers this may have changed. */
function outdatedBy(event: FeedEvent): string[] {
  if (event.type === 'ready') return ['/v1/'];
  if (event.type === 'draft') return [];
  const run = `/v1/runs/${event.run}`;
  if (event.type.startsWith('run.')) return [run, '/v1/runs?', '/v1/conversations', '/v1/usage'];
  if (event.type.startsWith('approval.')) return [run, '/v1/runs?', '/v1/conversations/', '/v1/approvals'];
  if (event.type === 'audited') return ['/v1/agents', '/v1/teams', '/v1/skills'];
  return [run];
}

const outdated = new Set<string>();
let reloading = false;

/** One round at a time, so that a busy run neither floods the gateway nor starves its own page. */
async function reloadSoon(prefixes: string[]): Promise<void> {
  for (const prefix of prefixes) outdated.add(prefix);
  if (reloading) return;
  reloading = true;
  while (outdated.size > 0) {
    const round = [...outdated];
    outdated.clear();
    await reload(...round);
    await new Promise((resolve) => setTimeout(resolve, RELOAD_GAP_MS));
  }
  reloading = false;
}

/** Follows every run that the human may see. Returns what stops it. */
export function openFeed(): () => void {
  const closed = new AbortController();
  connection.set('connecting');
  void follow(closed.signal);
  return () => closed.abort();
}

async function follow(signal: AbortSignal): Promise<void> {
  for await (const event of api.follow('GET /v1/events', {}, whileVisible(signal))) {
    if (event.type === 'disconnected') {
      if (isRefused(event)) return;
      connection.set(document.hidden ? 'connecting' : 'broken');
      continue;
    }
    if (event.type === 'ready') connection.set('live');
    listeners.forEach((listener) => listener(event));
    void reloadSoon(outdatedBy(event));
  }
}
