import type { Inbox } from '@convoke/contracts';
import { useEffect, useRef } from 'react';
import { setTitle } from '../ui/title';
import { notifyOfNew } from './notifications';
import { countOf, useInbox } from './use-inbox';

/** Keeps the count in the tab's title, and notifies of what is new. Returns the count. */
export function useInboxAlerts(): string {
  const { data } = useInbox();
  const count = countOf(data);
  const last = useRef<Inbox>(undefined);
  useEffect(() => {
    setTitle({ count });
    return () => setTitle({ count: '' });
  }, [count]);
  useEffect(() => {
    // Some phones allow notifications, and then refuse to make one for a page.
    if (last.current && data) notifyOfNew(last.current, data).catch(() => {});
    last.current = data;
  }, [data]);
  return count;
}
