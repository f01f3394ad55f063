import { INBOX_GRACE_MS, type Inbox } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { onFeedEvent, type FeedEvent } from '../api/feed';
import { api } from '../api/gateway';
import { queries, reload } from '../api/queries';

const URL = '/v1/inbox';
/** For what no event tells of, such as a tool's trouble that the run's people have been told of before. */
const POLL_MS = 60_000;
/** Any of these can put a run into the inbox. */
const TROUBLES = /^(run\.notice|(model|proxy|compaction)\.failed)$/;

export const useInbox = () =>
  useQuery({
    queryKey: [URL],
    queryFn: () => api.call('GET /v1/inbox'),
    refetchInterval: POLL_MS,
    refetchIntervalInBackground: true,
    meta: { whileHidden: true },
  });

/** As a badge says it. Empty if nothing waits. */
export const countOf = (inbox: Inbox | undefined): string =>
  inbox?.items.length ? `${inbox.items.length}${inbox.more ? '+' : ''}` : '';

/** The inbox is on every screen, so the steps of a run that goes well must not load it again. */
function changesInbox(event: FeedEvent): boolean {
  if (!('id' in event)) return false;
  if (/^(approval\.(opened|changed)|run\.(paused|resumed|retried))$/.test(event.type)) return true;
  if (event.type === 'run.ended' && event.data.status !== 'completed') return true;
  const { data, fetchStatus } = queries.getQueryState<Inbox>([URL]) ?? {};
  return (
    TROUBLES.test(event.type) ||
    (event.type === 'run.ended' && fetchStatus === 'fetching') ||
    Boolean(data?.items.some((item) => 'run' in item && item.run.id === event.run))
  );
}

onFeedEvent((event) => {
  if (changesInbox(event)) void reload(URL);
  if (TROUBLES.test(event.type)) setTimeout(() => void reload(URL), INBOX_GRACE_MS);
});
