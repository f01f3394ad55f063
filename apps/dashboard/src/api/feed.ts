import type { Draft, RunEvent } from '@convoke/contracts';
import { reload } from './queries';
import { store } from './store';
import { follow } from './stream';

const RELOAD_GAP_MS = 300;

/** `ready` comes after each connection: whatever happened before it may have been missed. */
export type News = RunEvent | Draft | { type: 'ready' };

export const connection = store<'connecting' | 'live' | 'broken'>('connecting');
const listeners = new Set<(news: News) => void>();

export function onNews(listener: (news: News) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The beginnings of the URLs whose answers this may have changed. */
function outdatedBy(news: News): string[] {
  if (news.type === 'ready') return ['/v1/'];
  if (news.type === 'draft') return [];
  const run = `/v1/runs/${news.run}`;
  if (news.type.startsWith('run.')) return [run, '/v1/runs?', '/v1/conversations', '/v1/usage'];
  if (news.type.startsWith('approval.')) return [run, '/v1/runs?', '/v1/conversations/', '/v1/approvals'];
  if (news.type === 'audited') return ['/v1/agents', '/v1/teams', '/v1/skills'];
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
  void follow('/v1/events', closed.signal, {
    message(name, data) {
      const news = name === 'ready' ? ({ type: 'ready' } as const) : (JSON.parse(data) as News);
      if (news.type === 'ready') connection.set('live');
      listeners.forEach((listener) => listener(news));
      void reloadSoon(outdatedBy(news));
    },
    broken() {
      connection.set(document.hidden ? 'connecting' : 'broken');
      return true;
    },
  });
  return () => closed.abort();
}
