import type { Draft, RunEvent } from '@convoke/contracts';
import { useState, useSyncExternalStore } from 'react';
import { onFeedEvent } from '../api/feed';
import { store } from '../api/store';

/** By run. They are kept while no chat is open too, since a run's first words can come before its screen. */
const drafts = store<Record<string, Draft['data']>>({});

onFeedEvent((event) => {
  if (event.type === 'ready') drafts.set({});
  if (event.type === 'draft') drafts.set({ ...drafts.get(), [event.run]: event.data });
  if (event.type !== 'run.ended') return;
  const { [event.run]: ended, ...live } = drafts.get();
  if (ended) drafts.set(live);
});

/** What a run's top agent is writing now. A reply that turned out to be a step on the way is dropped. */
export function useStreamedReply(run: string, events: RunEvent[]): string {
  const current = useSyncExternalStore(drafts.subscribe, () => drafts.get()[run]);
  // It stays on the screen until the answer has loaded.
  const [draft, keep] = useState(current);
  if (current && current !== draft) keep(current);
  if (!draft) return '';
  // The last draft is seldom the whole reply, and can arrive after it.
  let { text } = draft;
  for (const { type, data } of events) {
    if (type === 'model.replied' && data.task === null && data.step >= draft.step)
      text = data.calls.length > 0 ? '' : data.text;
    if (type === 'agent.said' && data.text.trim() === text.trim()) text = '';
  }
  return text;
}
