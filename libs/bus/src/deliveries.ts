import type { RunEvent, ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Guard } from './change';
import { mailField } from './commit';
import type { Keys } from './keys';
import type { Replication } from './replication';

/** A stream has one group, so deleting what it has acknowledged trims exactly, and never a pending entry. */
export const GROUP = 'handlers';

/**
 * A handler that left its event unanswered may have done so for a write that a failover has since lost. Its entry
 * stays, and is offered again.
 *
 * KEYS  the stream, then for each entry the key of its event's mark
 * ARGV  for each entry its id, its mark and its primary; the last two may be empty
 */
const ACKNOWLEDGE_SCRIPT = `
local function is_replaced(primary)
  local here = string.match(tostring(redis.pcall('INFO', 'replication')), 'master_replid:(%w+)')
  return here and here ~= primary
end
for at = 2, #KEYS do
  local id, mail, primary = unpack(ARGV, 3 * at - 5, 3 * at - 3)
  local is_marked = mail ~= '' and redis.call('HEXISTS', KEYS[at], mail) == 1
  if not (is_marked and primary ~= '' and is_replaced(primary)) then
    redis.call('XACK', KEYS[1], '${GROUP}', id)
    if redis.call('XDEL', KEYS[1], id) == 1 and is_marked then redis.call('HDEL', KEYS[at], mail) end
  end
end`;

export interface Delivery {
  /** Of the stream's entry. */
  id: string;
  event?: RunEvent;
  /** The primary on which its handling began, if a replica could take its place. */
  primary?: string | undefined;
}

const MAX_HANDLED_TOGETHER = 16;

interface InHand extends Delivery {
  event: RunEvent;
  /** It was answered together with an earlier event. */
  isAnswered?: boolean;
}

/**
 * Ties the answer to an event to the stream entry that brought it. A failover can lose an entry that is being handled,
 * and its sender then commits the event again. The first handler may have seen a Redis without that commit, so it
 * must neither answer the event nor mark it as handled.
 */
export class Deliveries {
  /** By run, in order: the entries that are read and not yet handled. */
  private readonly inHand = new Map<string, InHand[]>();

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly service: ServiceName,
    private readonly replication: Replication,
  ) {}

  /** Holds an entry from when it is read until `handle` has ended. */
  async during(id: string, event: RunEvent, handle: () => Promise<void>): Promise<Delivery> {
    const primary = this.replication.replicatedPrimaryOf(event.run);
    const entry = { id, event };
    const ofRun = this.inHand.get(event.run) ?? [];
    this.inHand.set(event.run, ofRun);
    ofRun.push(entry);
    await handle().finally(() => {
      ofRun.splice(ofRun.indexOf(entry), 1);
      if (ofRun.length === 0) this.inHand.delete(event.run);
    });
    return { id, event, primary: await primary };
  }

  /** This event and those of its run that wait right behind it, for as long as they fit. */
  fittingFrom<E extends RunEvent>(event: E, fits: (event: RunEvent) => event is E): E[] {
    const ofRun = this.inHand.get(event.run) ?? [];
    const from = ofRun.findIndex((each) => each.event.id === event.id);
    const events: E[] = [];
    for (const { event: next } of from === -1 ? [] : ofRun.slice(from, from + MAX_HANDLED_TOGETHER)) {
      // A failover can bring one event twice.
      if (!fits(next) || events.some(({ id }) => id === next.id)) break;
      events.push(next);
    }
    return events;
  }

  markAnswered(events: RunEvent[]): void {
    for (const event of events) Object.assign(this.find(event) ?? {}, { isAnswered: true });
  }

  isAnswered = (event: RunEvent): boolean => this.find(event)?.isAnswered ?? false;

  private find({ run, id }: RunEvent): InHand | undefined {
    return this.inHand.get(run)?.find(({ event }) => event.id === id);
  }

  /** What must hold for an answer to this event to count. */
  guardsOf(event: RunEvent): Guard[] {
    const unhandled: Guard = { guard: 'unhandled', mail: mailField(this.service, event.id) };
    const entry = this.find(event)?.id;
    return entry ? [unhandled, { guard: 'in stream', service: this.service, entry }] : [unhandled];
  }

  /** Also clears each event's mark, which a handler that had nothing to commit has left. */
  async acknowledge(stream: string, done: Delivery[]): Promise<void> {
    const keys = [stream, ...done.map(({ event }) => (event ? this.keys.busy(event.run) : stream))];
    const args = done.flatMap(({ id, event, primary = '' }) => [
      id,
      event ? mailField(this.service, event.id) : '',
      primary,
    ]);
    await this.redis.eval(ACKNOWLEDGE_SCRIPT, keys.length, ...keys, ...args);
  }
}
