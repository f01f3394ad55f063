import type { Draft, RunEvent } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { onNews } from '../api/feed';

/** What a run's top agent is writing now. A reply that turned out to be a step on the way is dropped. */
export function useDraft(run: string, events: RunEvent[]): string {
  const [draft, setDraft] = useState<Draft['data']>();
  useEffect(() => onNews((news) => news.type === 'draft' && news.run === run && setDraft(news.data)), [run]);
  if (!draft) return '';
  const outdated = events.some(
    ({ type, data }) =>
      (type === 'model.replied' && data.task === null && data.step >= draft.step && data.calls.length > 0) ||
      (type === 'agent.said' && data.text.trim() === draft.text.trim()),
  );
  return outdated ? '' : draft.text;
}
