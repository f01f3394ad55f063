import type { RunEvent, ServiceName } from '@convoke/contracts';
import type { Redis } from 'ioredis';
import type { Guard } from './change';
import { mailField } from './commit';
import type { Keys } from './keys';

/** A stream has one group, so deleting what it has acknowledged trims exactly, and never a pending entry. */
export const GROUP = 'handlers';

/**
 * KEYS  the stream, then for each entry the key of its event's mark
 * ARGV  for each entry its id and its mark, which is empty if it held no event
 */
const ACKNOWLEDGE_SCRIPT = `
for at = 2, #KEYS do
  local id, mail = ARGV[2 * at - 3], ARGV[2 * at - 2]
  redis.call('XACK', KEYS[1], '${GROUP}', id)
  if redis.call('XDEL', KEYS[1], id) == 1 and mail ~= '' then redis.call('HDEL', KEYS[at], mail) end
end`;

export interface Delivery {
  /** Of the stream's entry. */
  id: string;
  event?: RunEvent;
}

const nameOf = ({ run, id }: RunEvent) => `${run} ${id}`;

/**
 * Ties the answer to an event to the stream entry that brought it. A failover can lose an entry that is being handled,
 * and its sender then commits the event again. The first handler may have seen a Redis without that commit, so it
 * must neither answer the event nor mark it as handled.
 */
export class Deliveries {
  private readonly entries = new Map<string, string>();

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly service: ServiceName,
  ) {}

  async during({ id, event }: Required<Delivery>, handle: () => Promise<void>): Promise<void> {
    this.entries.set(nameOf(event), id);
    await handle().finally(() => this.entries.delete(nameOf(event)));
  }

  /** What must hold for an answer to this event to count. */
  guardsOf(event: RunEvent): Guard[] {
    const unhandled: Guard = { guard: 'unhandled', mail: mailField(this.service, event.id) };
    const entry = this.entries.get(nameOf(event));
    return entry ? [unhandled, { guard: 'in stream', service: this.service, entry }] : [unhandled];
  }

  /** Also clears each event's mark, which a handler that had nothing to commit has left. */
  async acknowledge(stream: string, done: Delivery[]): Promise<void> {
    const keys = [stream, ...done.map(({ event }) => (event ? this.keys.busy(event.run) : stream))];
    const args = done.flatMap(({ id, event }) => [id, event ? mailField(this.service, event.id) : '']);
    await this.redis.eval(ACKNOWLEDGE_SCRIPT, keys.length, ...keys, ...args);
  }
}
