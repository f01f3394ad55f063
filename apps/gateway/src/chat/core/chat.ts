import { Change, Lease, listKind, recordKind, type ListRef } from '@convoke/bus';
import type { Channel, FileEntry } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import type { Inbound, Outgoing, Place } from './platform';

/** One place on one channel. It has an inbox and an outbox, each worked through in order under a lease of its own. */
export interface Chat {
  channel: string;
  place: Place;
  direct: boolean;
  /** For a channel that is not applied: a trial's, or that of a team that was run from its file. */
  definition?: Channel;
  trial?: boolean;
}
export const chats = recordKind<Chat>('chat');

export const chatSpace = (channel: string, { chat, thread }: Place): string =>
  `chat-${sha256(JSON.stringify([channel.toLowerCase(), chat, thread])).slice(0, 32)}`;

export async function openChat(
  change: Change,
  channel: Channel,
  place: Place,
  { direct = false, trial = false, unapplied = false },
): Promise<void> {
  const earlier = await change.get(chats(change.space));
  const definition = trial || unapplied ? channel : undefined;
  change.put(chats(change.space), {
    channel: channel.name,
    place,
    direct: unapplied ? (earlier?.direct ?? direct) : direct,
    definition,
    trial,
  });
}

/** What has come from the platform, or word that a run has news. */
export type Arrival = Inbound | { type: 'news'; run: string };
export const arrivals = listKind<Arrival>('arrivals');

/** With `run`, it holds that run's words, and is erased with it. */
export type Posting = { run?: string } &
  /** Posts of one `slot` are one message, edited in place. */
  (
    | ({ type: 'text'; slot?: string } & Pick<Outgoing, 'markdown' | 'buttons' | 'voice'>)
    | { type: 'file'; name: string; entry: FileEntry }
  );
export const outboxes = listKind<Posting & { id: string }>('outbox');

export const LISTENER = 'in';
export const SPEAKER = 'out';

export function arrive(change: Change, arrival: Arrival): void {
  change.append(arrivals(change.space), arrival);
  change.wake({ service: 'gateway', run: change.space, actor: LISTENER });
}

/** Queues something for the chat. A string is Markdown. */
export function post(change: Change, what: Posting | string): void {
  change.append(outboxes(change.space), {
    ...(typeof what === 'string' ? { type: 'text', markdown: what } : what),
    id: change.newId(),
  });
  change.wake({ service: 'gateway', run: change.space, actor: SPEAKER });
}

/** Gives up a lease, unless its list has filled meanwhile. Returns whether it did. */
export function parkIfEmpty(lease: Lease, list: ListRef<unknown>): Promise<boolean> {
  return lease.commit(async (change) => {
    if ((await change.peekLength(list)) > 0) return false;
    change.guard({ guard: 'length', list, length: 0 });
    lease.release(change);
    return true;
  });
}
