import { isPaidReply } from '@convoke/contracts';
import { reload } from '../queries';
import type { FeedEvent } from './hub';

/** What sums up many runs is loaded again at most this often while they work. */
const SUMS_GAP_MS = 2000;
/** A run counts as waiting once its last turn has parked, which comes after the event that made it wait. */
const PARKING_MS = 1000;

const LISTS = ['/v1/runs?', '/v1/conversations'];
const SUMS = [...LISTS, '/v1/spend'];

const later = new Set<string>();

function reloadWithin(ms: number, prefixes: string[]): void {
  const fresh = prefixes.filter((prefix) => !later.has(prefix) && later.add(prefix));
  if (fresh.length === 0) return;
  setTimeout(() => {
    for (const prefix of fresh) later.delete(prefix);
    void reload(...fresh);
  }, ms);
}

/** The beginnings of the URLs whose answers this may have changed. */
function outdatedBy(event: FeedEvent): string[] {
  if (event.type === 'ready' || event.type === 'changed') return ['/v1/'];
  if (event.type === 'draft' || event.type === 'output') return [];
  const run = `/v1/runs/${event.run}`;
  if (event.type === 'run.ended')
    return [run, ...SUMS, '/v1/approvals', '/v1/schedules', '/v1/health', '/v1/teams/'];
  if (event.type.startsWith('run.')) return [run, ...SUMS];
  if (event.type.startsWith('approval.')) return [run, ...LISTS, '/v1/approvals'];
  if (event.type === 'audited') return ['/v1/audit'];
  if (event.type === 'event.set_aside') return [run, '/v1/set-aside', '/v1/system', '/v1/health'];
  return [run];
}

/** Loads again whatever these events may have changed. */
export function reloadAfter(events: FeedEvent[]): void {
  void reload(...new Set(events.flatMap(outdatedBy)));
  for (const event of events) {
    if (!('id' in event)) continue;
    if (event.type === 'approval.opened' || event.type.endsWith('.failed'))
      reloadWithin(PARKING_MS, [`/v1/runs/${event.run}`, ...SUMS]);
    if (isPaidReply(event) || event.type === 'task.changed') reloadWithin(SUMS_GAP_MS, SUMS);
  }
}
