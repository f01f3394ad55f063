import { SYSTEM, type ServiceName } from '@convoke/contracts';
import { LIST_FIELD } from './archive/format';
import type { Change, Guard, Write } from './change';
import { randomId, type Keys } from './keys';
import { dueMember, STAMP_LENGTH, SWEEPER_REST_MS, type Timer, type TurnRef } from './records';

/** What makes a commit happen once. Redis's client resends a command whose reply was lost. */
export interface Operation {
  id: string;
  /** Without this, the operation is remembered for as long as its run. */
  rememberMs?: number;
  /** Operations that follow one another can share a slot, which remembers only the last. */
  slot?: string;
}

export const mailField = (service: ServiceName, eventId: string): string => `mail:${service}:${eventId}`;
export const turnField = (turn: Pick<TurnRef, 'actor'>): string => `turn:${turn.actor}`;

export function operationAddress(
  keys: Keys,
  space: string,
  operation: Operation,
): [key: string, slot: string] {
  return operation.rememberMs
    ? [keys.operation(keys.partitionOf(space), operation.id), 'reply']
    : [keys.operations(space), operation.slot ?? operation.id];
}

/** A commit's own guard, that a space which it touches is not archived. */
type InRedis = { guard: 'in redis'; space: string };

type Stamp = Guard & { guard: 'stamp' };

/** When one of these fails, reading again is of no use: the lease, the event or the wake-up is someone else's. */
export const isFinal = ({ guard }: Guard | InRedis): boolean =>
  guard === 'lease' || guard === 'overdue' || guard === 'unhandled' || guard === 'in stream';

const spaceOf = (part: Guard | Write): string | undefined =>
  'ref' in part
    ? part.ref.space
    : 'list' in part
      ? part.list.space
      : 'space' in part
        ? part.space
        : undefined;

/** The system's log is only ever read at its end. */
const MAX_SYSTEM_LOG = 10_000;

type Step = [name: string, key: number, ...args: (string | number)[]];

/** The client and Redis both pay for each argument, so short plain ones travel together in one. */
const isPlain = (arg: string) => arg.length <= 120 && /^[ -~]*$/.test(arg);
const STEPS_AT = 4;
/** Lua unpacks a few thousand arguments at most. */
const MAX_JOINED = 500;

/** Spells a change out as the keys and arguments of the commit script. */
export class Commit {
  readonly keyNames: string[] = [];
  readonly args: (string | number)[];
  /** In the order in which they are checked. A late event is dropped before it can bring an archive back. */
  readonly guards: (Guard | InRedis)[] = [];
  private readonly keyIndexes = new Map<string, number>();
  private steps: Step[] = [];
  private readonly partition: number;
  private readonly busy: string;
  /** The keys that most steps name. A key that is built anew must be hashed anew. */
  private readonly own: { records: string; counters: string; log: string };
  private readonly tag: string;
  readonly stamp = randomId(STAMP_LENGTH / 2);

  constructor(
    private readonly keys: Keys,
    private readonly change: Change,
    operation: Operation | null,
    reply: string,
  ) {
    this.partition = keys.partitionOf(change.space);
    this.busy = keys.busy(change.space);
    this.own = {
      records: keys.records(change.space),
      counters: keys.counters(change.space),
      log: keys.log(change.space),
    };
    this.tag = `{p${this.partition}}`;
    const [key, slot] = operation
      ? operationAddress(keys, change.space, operation)
      : [keys.operations(change.space), ''];
    this.indexOf(key);
    this.args = [slot, operation?.id ?? '', operation?.rememberMs ?? 0, reply, ''];
    const { guards, writes } = change;
    const spaces = new Set([change.space]);
    const stamps = new Map<string, Stamp[]>();
    for (const part of [...guards, ...writes]) spaces.add(spaceOf(part) ?? change.space);
    for (const guard of guards) if (guard.guard !== 'stamp' && isFinal(guard)) this.guard(guard);
    for (const space of spaces) this.guard({ guard: 'in redis', space });
    for (const guard of guards) {
      if (isFinal(guard)) continue;
      if (guard.guard !== 'stamp') this.guard(guard);
      else if (!stamps.get(guard.ref.space)?.push(guard)) stamps.set(guard.ref.space, [guard]);
    }
    for (const [space, all] of stamps) this.guardStamps(space, all);
    // Every other key is written by the script alone, so it has the right type.
    for (const service of new Set(writes.flatMap((each) => (each.write === 'emit' ? each.to : []))))
      this.step('is_stream', keys.stream(this.partition, service));
    const guardSteps = this.steps;

    this.steps = [];
    for (const write of writes) this.write(write);
    if (operation) this.publish(keys.changedChannel(change.space));
    if (change.events.length > 0) this.publish(keys.logChannel());
    this.args[STEPS_AT] = JSON.stringify([guardSteps, this.steps]);
  }

  /** Records of one space are checked in one step, and the first stands for all if that fails. */
  private guardStamps(space: string, all: Stamp[]): void {
    for (let from = 0; from < all.length; from += MAX_JOINED) {
      const some = all.slice(from, from + MAX_JOINED);
      this.guards.push(some[0] as Guard);
      const [names, stamps] = [some.map(({ ref }) => ref.name), some.map(({ stamp }) => stamp)];
      this.step('stamps', this.keyOf('records', space), ...names, ...stamps);
    }
  }

  private guard(guard: Exclude<Guard, Stamp> | InRedis): void {
    const { keys, busy } = this;
    this.guards.push(guard);
    switch (guard.guard) {
      case 'in redis':
        return this.step('in_redis', this.keyOf('records', guard.space));
      case 'length':
        return this.step('length', keys.list(guard.list.space, guard.list.name), guard.length);
      case 'at most':
        return this.step('at_most', this.keyOf('counters', guard.space), guard.counter, guard.limit);
      case 'overdue':
        return this.due('overdue', guard.due);
      case 'lease':
        return this.step('equals', busy, turnField(guard.turn), guard.token);
      case 'unhandled':
        return this.step('equals', busy, guard.mail, 'sent');
      case 'in stream':
        return this.step('in_stream', keys.stream(this.partition, guard.service), guard.entry);
    }
  }

  private write(write: Write): void {
    const { keys, busy } = this;
    const { space } = this.change;
    switch (write.write) {
      case 'put':
        return this.step(
          'HSET',
          this.keyOf('records', write.ref.space),
          write.ref.name,
          this.stamp + write.json,
        );
      case 'delete':
        return this.step('HDEL', this.keyOf('records', write.ref.space), write.ref.name);
      case 'append': {
        const { space: owner, name } = write.list;
        const records = this.indexOf(this.keyOf('records', owner));
        return this.step('append', keys.list(owner, name), write.json, records, LIST_FIELD + name);
      }
      case 'trim':
        return this.step('LTRIM', keys.list(write.list.space, write.list.name), write.from, -1);
      case 'add':
        if (!Number.isSafeInteger(write.amount))
          throw new RangeError(`Cannot add ${write.amount} to ${write.counter}`);
        return this.step('HINCRBY', this.keyOf('counters', write.space), write.counter, write.amount);
      case 'cover':
        return this.step('cover', this.keyOf('counters', space), write.counter, write.ms);
      case 'emit':
        return this.emit(write);
      case 'wake':
        return this.due('wake', write.turn, this.indexOf(busy), turnField(write.turn));
      case 'lease':
        this.step('HSET', busy, turnField(write.turn), write.token);
        return this.due('schedule', write.turn, write.ms);
      case 'release':
        if (write.wakeInMs !== null) {
          this.step('HSET', busy, turnField(write.turn), 'due');
          return this.schedule(write.turn, write.wakeInMs);
        }
        this.step('HDEL', busy, turnField(write.turn));
        return this.due('ZREM', write.turn);
      case 'schedule':
        return this.schedule(write.timer, write.inMs);
      case 'unschedule':
        return this.due('ZREM', write.timer);
      case 'index':
        return this.step('ZADD', keys.index(this.partition, write.index), 0, write.member);
      case 'unindex':
        return this.step('ZREM', keys.index(this.partition, write.index), write.member);
      case 'set field':
        return write.text === null
          ? this.step('HDEL', keys.index(this.partition, write.index), write.field)
          : this.step('HSET', keys.index(this.partition, write.index), write.field, write.text);
      case 'extend field':
        return this.step('extend', keys.index(this.partition, write.index), write.field, write.text);
      case 'handled':
        return this.step('HDEL', busy, write.mail);
      case 'retire':
        return this.step('retire', keys.retired(this.partition), write.space);
      case 'halt':
        return this.step(
          'halt',
          busy,
          keys.haltChannel(),
          space,
          ...(write.actor ? [turnField({ actor: write.actor })] : []),
        );
    }
  }

  private emit({ id, type, data, traceparent, to }: Write & { write: 'emit' }): void {
    const { space, nowIso } = this.change;
    const json = JSON.stringify({ v: 1, id, run: space, at: nowIso, traceparent, type, data });
    const bound = space === SYSTEM ? ['MAXLEN', '~', MAX_SYSTEM_LOG] : [];
    this.step('XADD', this.own.log, ...bound, '*', 'event', json);
    if (type === 'run.ended') this.publish(this.keys.endedChannel());
    for (const service of to) {
      this.step('XADD', this.keys.stream(this.partition, service), '*', 'event', json);
      this.step('HSET', this.busy, mailField(service, id), 'sent');
    }
  }

  private keyOf(kind: 'records' | 'counters', space: string): string {
    return space === this.change.space ? this.own[kind] : this.keys[kind](space);
  }

  private publish(channel: string): void {
    this.step('publish', this.busy, channel, this.change.space);
  }

  private schedule(due: TurnRef | Timer, inMs: number): void {
    this.due('schedule', due, inMs);
    if (inMs < SWEEPER_REST_MS) this.publish(this.keys.dueSoonChannel(due.service));
  }

  private due(name: string, due: TurnRef | Timer, ...args: (string | number)[]): void {
    this.step(name, this.keys.due(this.partition, due.service), dueMember(due), ...args);
  }

  private step(name: string, key: string, ...args: (string | number)[]): void {
    const index = this.indexOf(key);
    let step = this.steps.at(-1);
    if (name !== 'HSET' || step?.[0] !== name || step[1] !== index || step.length >= MAX_JOINED)
      this.steps.push((step = [name, index]));
    for (const arg of args)
      step.push(typeof arg === 'number' || isPlain(arg) ? String(arg) : this.args.push(arg));
  }

  private indexOf(key: string): number {
    let index = this.keyIndexes.get(key);
    if (index === undefined) {
      // A single Redis would accept this, and a Cluster would not.
      if (!key.includes(this.tag)) throw new Error(`${key} is outside the partition of ${this.change.space}`);
      index = this.keyNames.push(key);
      this.keyIndexes.set(key, index);
    }
    return index;
  }
}
